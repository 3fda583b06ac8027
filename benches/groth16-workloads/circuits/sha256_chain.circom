pragma circom 2.0.0;

include "circomlib/circuits/bitify.circom";
include "circomlib/circuits/sha256/sha256.circom";

// Hashes 256 secret bits again and again. Nearly every signal is a bit, and the adders make long rows.
template Sha256Chain(links) {
    signal input preimage[256];
    signal output digest[2];

    signal state[links + 1][256];
    state[0] <== preimage;
    component hash[links];
    for (var i = 0; i < links; i++) {
        hash[i] = Sha256(256);
        hash[i].in <== state[i];
        state[i + 1] <== hash[i].out;
    }
    component half[2];
    for (var i = 0; i < 2; i++) {
        half[i] = Bits2Num(128);
        for (var j = 0; j < 128; j++) half[i].in[j] <== state[links][128 * i + 127 - j];
        digest[i] <== half[i].out;
    }
}
