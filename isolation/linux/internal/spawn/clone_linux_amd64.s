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
	// Call c.entry(c) as Go code would. The wrapper that a direct call goes through
	// is instrumented by the race detector, which needs the runtime.
	SUBQ  $16, SP
	MOVQ  R12, AX
	MOVQ  0(R12), DX
	MOVQ  0(DX), BX
	XORPS X15, X15
	CALL  BX
	UNDEF
