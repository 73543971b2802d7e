#include "textflag.h"

#define SYS_clone3 435
#define CLONE_ARGS_SIZE 88

// func clone(args *cloneArgs, c *child) int
TEXT ·clone(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ args+0(FP), DI
	MOVQ $CLONE_ARGS_SIZE, SI
	MOVQ c+8(FP), R12
	MOVQ $SYS_clone3, AX
	SYSCALL
	TESTQ AX, AX
	JEQ  child
	MOVQ AX, ret+16(FP)
	RET

child:
	// The call is indirect because the linker cannot know that this is a new stack.
	SUBQ $16, SP
	MOVQ R12, 0(SP)
	LEAQ ·enter(SB), AX
	CALL AX
	UNDEF
