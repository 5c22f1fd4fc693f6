/* The functions that test_flow.c reads from its own binary. They are never run. */
	.macro begin name
	.globl \name
	.type \name, @function
\name:
	.endm
	.macro end name
	.size \name, . - \name
	.endm
	.text

	begin diamond
	test %edi, %edi		/* 0 */
	je 1f			/* 1 */
	inc %eax		/* 2 */
	jmp 2f			/* 3 */
1:	dec %eax		/* 4 */
2:	ret			/* 5 */
	end diamond

	begin loop_with_call
	mov %edi, %ebx		/* 0 */
1:	call diamond		/* 1 */
2:	dec %ebx		/* 2 */
	jne 1b			/* 3 */
	ret			/* 4 */
	end loop_with_call

	begin else_jump
	test %edi, %edi		/* 0 */
	je 1f			/* 1 */
	jmp 2f			/* 2 */
1:	inc %eax		/* 3 */
2:	ret			/* 4 */
	end else_jump

	begin tail_calls
	test %edi, %edi		/* 0 */
	je diamond		/* 1 */
	jmp else_jump		/* 2 */
	end tail_calls

	begin switch_table
	cmp $2, %edi		/* 0 */
	ja 3f			/* 1 */
	lea 4f(%rip), %rcx	/* 2 */
	movslq (%rcx,%rdi,4), %rax
	add %rcx, %rax		/* 4 */
	jmp *%rax		/* 5 */
1:	inc %eax		/* 6 */
2:	dec %eax		/* 7 */
3:	ret			/* 8 */
	end switch_table

	begin locked
	nop			/* 0 */
	lock incl (%rdi)	/* 1 */
	ret			/* 2 */
	end locked

	.section .rodata
	.p2align 2
4:	.long 2b - 4b, 1b - 4b, 2b - 4b
	.long 0

	.section .note.GNU-stack, "", @progbits
