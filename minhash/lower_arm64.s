//go:build !purego

#include "textflag.h"

// The assembler has no mnemonic for MUL Vd.4S, Vn.4S, Vm.4S.
#define VMUL4S(m, n, d) WORD $(0x4EA09C00 | (m)<<16 | (n)<<5 | (d))

#define LOWER(a, b, least) \
	VMUL4S(24, a, 25) \
	VADD b.S4, V25.S4, V25.S4 \
	VUMIN V25.S4, least.S4, least.S4

// func lower(s *Signature, h *Hasher, shingles []uint64)
// The registers hold a quarter of the functions, so it makes four passes.
TEXT ·lower(SB), NOSPLIT, $0-40
	MOVD s+0(FP), R0
	MOVD h+8(FP), R1
	ADD $512, R1, R2
	MOVD R0, R3
	MOVD $4, R4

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
	LOWER(8, V16, V0)
	LOWER(9, V17, V1)
	LOWER(10, V18, V2)
	LOWER(11, V19, V3)
	LOWER(12, V20, V4)
	LOWER(13, V21, V5)
	LOWER(14, V22, V6)
	LOWER(15, V23, V7)
	ADD $8, R5
	SUBS $1, R6
	BNE shingle

	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R3)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], 64(R3)
	SUBS $1, R4
	BNE pass
	RET
