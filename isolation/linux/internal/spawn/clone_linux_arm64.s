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
	// Call c.entry(c) as Go code would. The wrapper that a direct call goes through
	// is instrumented by the race detector, which needs the runtime.
	SUB  $32, RSP
	MOVD R10, R0
	MOVD 0(R10), R26
	MOVD 0(R26), R1
	CALL (R1)
	UNDEF
