/* x16 and x17 carry no argument, so x16 can hold the stub's `Function`. `hint 34` is `bti c`. */
.macro cubuild_jump function
    hint 34
    adrp x16, \function
    add x16, x16, :lo12:\function
    ldar x17, [x16]
    br x17
.endm

/* Resolves a stub and goes on to its target, with all argument registers as the caller left them.
   x8 points to a large result. */
.pushsection .text.cubuild_bind, "ax", %progbits
.balign 4
.type cubuild_bind, %function
cubuild_bind:
    .cfi_startproc
    hint 34
    stp x29, x30, [sp, -224]!
    .cfi_def_cfa_offset 224
    .cfi_offset x29, -224
    .cfi_offset x30, -216
    mov x29, sp
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x6, x7, [sp, 64]
    str x8, [sp, 80]
    stp q0, q1, [sp, 96]
    stp q2, q3, [sp, 128]
    stp q4, q5, [sp, 160]
    stp q6, q7, [sp, 192]
    mov x0, x16
    bl cubuild_resolve
    mov x17, x0
    ldp x0, x1, [sp, 16]
    ldp x2, x3, [sp, 32]
    ldp x4, x5, [sp, 48]
    ldp x6, x7, [sp, 64]
    ldr x8, [sp, 80]
    ldp q0, q1, [sp, 96]
    ldp q2, q3, [sp, 128]
    ldp q4, q5, [sp, 160]
    ldp q6, q7, [sp, 192]
    ldp x29, x30, [sp], 224
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    br x17
    .cfi_endproc
.size cubuild_bind, . - cubuild_bind
.popsection
