//go:build !purego

#include "textflag.h"

// The assembler has no mnemonic for MUL Vd.4S, Vn.4S, Vm.4S.
#define VMUL4S(m, n, d) WORD $(0x4EA09C00 | (m)<<16 | (n)<<5 | (d))

#define WIDEN(a, least, greatest) \
	VMUL4S(24, a, 25) \
	VUMIN V25.S4, least.S4, least.S4 \
	VUMAX V25.S4, greatest.S4, greatest.S4

// func widen(s *Signature, h *Hasher, shingles []uint64)
// The registers hold half of the functions, so it makes two passes.
TEXT ·widen(SB), NOSPLIT, $0-40
	MOVD s+0(FP), R0
	MOVD h+8(FP), R1
	ADD $256, R0, R2
	MOVD R0, R3
	MOVD R2, R7
	MOVD $2, R4

pass:
	MOVD shingles_base+16(FP), R5
	MOVD shingles_len+24(FP), R6
	ADD $4, R5
	VLD1.P 64(R0), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P 64(R0), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P 64(R1), [V8.S4, V9.S4, V10.S4, V11.S4]
	VLD1.P 64(R1), [V12.S4, V13.S4, V14.S4, V15.S4]
	VLD1.P 64(R2), [V16.S4, V17.S4, V18.S4, V19.S4]
	VLD1.P 64(R2), [V20.S4, V21.S4, V22.S4, V23.S4]

shingle:
	VLD1R (R5), [V24.S4]
	WIDEN(8, V0, V16)
	WIDEN(9, V1, V17)
	WIDEN(10, V2, V18)
	WIDEN(11, V3, V19)
	WIDEN(12, V4, V20)
	WIDEN(13, V5, V21)
	WIDEN(14, V6, V22)
	WIDEN(15, V7, V23)
	ADD $8, R5
	SUBS $1, R6
	BNE shingle

	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R3)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], 64(R3)
	VST1.P [V16.S4, V17.S4, V18.S4, V19.S4], 64(R7)
	VST1.P [V20.S4, V21.S4, V22.S4, V23.S4], 64(R7)
	SUBS $1, R4
	BNE pass
	RET
