/* r11 carries no argument, so it can hold the stub's `Function`. */
.macro cubuild_jump function
    endbr64
    leaq \function(%rip), %r11
    jmp *(%r11)
.endm

/* Resolves a stub and goes on to its target, with all argument registers as the caller left them.
   rax counts a variadic call's vectors. */
.pushsection .text.cubuild_bind, "ax", %progbits
.type cubuild_bind, %function
cubuild_bind:
    .cfi_startproc
    endbr64
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rbx, rax, rdi, rsi, rdx, rcx, r8, r9, r10
    pushq %\register
    .endr
    .cfi_offset %rbx, -24
    /* Room for the state up to AVX-512's. */
    subq $2688, %rsp
    andq $-64, %rsp
    movl $1, %eax
    cpuid
    movl %ecx, %ebx
    movq %r11, %rdi
    /* Without OSXSAVE there are no registers wider than xmm. */
    btl $27, %ebx
    jc 1f
    fxsave (%rsp)
    call cubuild_resolve
    movq %rax, %r11
    fxrstor (%rsp)
    jmp 2f
1:  /* xrstor wants the rest of the header to be zero. */
    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
    movq $0, \offset(%rsp)
    .endr
    /* xmm, and the upper parts of ymm and zmm. */
    movl $0x46, %eax
    xorl %edx, %edx
    xsave (%rsp)
    call cubuild_resolve
    movq %rax, %r11
    movl $0x46, %eax
    xorl %edx, %edx
    xrstor (%rsp)
2:  leaq -72(%rbp), %rsp
    .irp register, r10, r9, r8, rcx, rdx, rsi, rdi, rax, rbx, rbp
    popq %\register
    .endr
    .cfi_def_cfa %rsp, 8
    jmp *%r11
    .cfi_endproc
.size cubuild_bind, . - cubuild_bind
.popsection
