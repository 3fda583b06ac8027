/* A stub, and its `Function`. Each has its own sections, so the linker drops those that nothing calls. */
.macro cubuild_stub name, returns
    .pushsection .data.cubuild_\name, "aw", %progbits
    .balign 8
.Lcubuild_\name:
    .quad cubuild_bind
    .byte \returns
    .asciz "\name"
    .popsection
    .pushsection .text.cubuild_\name, "ax", %progbits
    .balign 16
    .weak \name
    .hidden \name
    .type \name, %function
\name:
    .cfi_startproc
    cubuild_jump .Lcubuild_\name
    .cfi_endproc
    .size \name, . - \name
    .popsection
.endm
