#include "textflag.h"

#define SYS_clone3 435
#define CLONE_ARGS_SIZE 88

// func clone(args *cloneArgs, c *child) int
TEXT ·clone(SB), NOSPLIT|NOFRAME, $0-24
	MOVD args+0(FP), R0
	MOVD $CLONE_ARGS_SIZE, R1
	MOVD c+8(FP), R10
	MOVD $SYS_clone3, R8
	SVC
	CBZ  R0, child
	MOVD R0, ret+16(FP)
	RET

child:
	// The call is indirect because the linker cannot know that this is a new stack.
	SUB  $32, RSP
	MOVD R10, 8(RSP)
	MOVD $·enter(SB), R0
	CALL (R0)
	UNDEF
