pragma circom 2.0.0;

include "circomlib/circuits/poseidon.circom";
include "circomlib/circuits/switcher.circom";

// The root above a leaf. `right[i]` is 1 where the path's node is the right child.
template MerklePath(depth) {
    signal input leaf;
    signal input siblings[depth];
    signal input right[depth];
    signal output root;

    component order[depth];
    component hash[depth];
    for (var i = 0; i < depth; i++) {
        right[i] * (right[i] - 1) === 0;
        order[i] = Switcher();
        order[i].sel <== right[i];
        order[i].L <== i == 0 ? leaf : hash[i - 1].out;
        order[i].R <== siblings[i];
        hash[i] = Poseidon(2);
        hash[i].inputs <== [order[i].outL, order[i].outR];
    }
    root <== hash[depth - 1].out;
}

// Many paths in trees of depth 32, and the sum of their roots. Nearly every signal is full-width.
template PoseidonPaths(paths) {
    signal input leaves[paths];
    signal input siblings[paths][32];
    signal input right[paths][32];
    signal output sum;

    component path[paths];
    var total = 0;
    for (var i = 0; i < paths; i++) {
        path[i] = MerklePath(32);
        path[i].leaf <== leaves[i];
        path[i].siblings <== siblings[i];
        path[i].right <== right[i];
        total += path[i].root;
    }
    sum <== total;
}
