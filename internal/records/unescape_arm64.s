//go:build !purego

#include "textflag.h"

// WEIGH turns each quote, backslash or control character into its bit's weight,
// and other bytes into zero. Flipping bit 1 puts the quote next to the control
// characters.
#define WEIGH(v) \
	VEOR V16.B16, v.B16, V4.B16 \
	VUMIN V17.B16, V4.B16, V5.B16 \
	VCMEQ V4.B16, V5.B16, V4.B16 \
	VCMEQ V18.B16, v.B16, v.B16 \
	VORR V4.B16, v.B16, v.B16 \
	VAND V19.B16, v.B16, v.B16

// Each block is classified once. After each escape in it, the 64 bytes that
// follow are copied again, one place further left.
//
// func unescapeNEON(dst, src []byte, escaped *[256]byte) (w, r int)
TEXT ·unescapeNEON(SB), NOSPLIT, $0-72
	MOVD dst_base+0(FP), R11
	MOVD dst_len+8(FP), R2
	MOVD src_base+24(FP), R12
	MOVD src_len+32(FP), R3
	MOVD escaped+48(FP), R4
	MOVD R11, R0
	MOVD R12, R1
	ADD R0, R2
	SUB $130, R2 // the last place where a block may start
	ADD R1, R3
	SUB $130, R3
	VMOVI $0x02, V16.B16
	VMOVI $0x20, V17.B16
	VMOVI $0x5c, V18.B16
	MOVD $0x8040201008040201, R5
	VDUP R5, V19.D2
	MOVD $-4, R13

block:
	CMP R3, R1
	BGT done
	CMP R2, R0
	BGT done
	VLD1 (R1), [V0.B16, V1.B16, V2.B16, V3.B16]
	VST1 [V0.B16, V1.B16, V2.B16, V3.B16], (R0)
	WEIGH(V0)
	WEIGH(V1)
	WEIGH(V2)
	WEIGH(V3)
	VADDP V1.B16, V0.B16, V0.B16 // pairwise sums fold eight bytes into one
	VADDP V3.B16, V2.B16, V2.B16
	VADDP V2.B16, V0.B16, V0.B16
	VADDP V0.B16, V0.B16, V0.B16
	FMOVD F0, R5
	CBZ R5, next

special:
	RBIT R5, R6
	CLZ R6, R6
	ADD R6, R1, R7
	MOVBU.P 1(R7), R8
	CMP $0x5c, R8
	BNE stop
	MOVBU.P 1(R7), R8
	MOVBU (R4)(R8), R8
	CBZ R8, stop
	VLD1 (R7), [V0.B16, V1.B16, V2.B16, V3.B16]
	ADD R6, R0, R7
	MOVB.P R8, 1(R7)
	VST1 [V0.B16, V1.B16, V2.B16, V3.B16], (R7)
	SUB $1, R0
	CMP $63, R6
	BEQ straddles
	LSL R6, R13, R8
	ANDS R8, R5
	BNE special

next:
	ADD $64, R1
	ADD $64, R0
	B block

straddles:
	ADD $1, R1
	ADD $1, R0
	B next

stop:
	ADD R6, R1
	ADD R6, R0

done:
	SUB R11, R0
	SUB R12, R1
	MOVD R0, w+56(FP)
	MOVD R1, r+64(FP)
	RET
