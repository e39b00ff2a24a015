//go:build !purego

#include "textflag.h"

#define WIDEN(x, a, least, greatest, product) \
	VPMULLD x, a, product \
	VPMINUD product, least, least \
	VPMAXUD product, greatest, greatest

#define LOAD(MOVE, at, a, least, greatest) \
	MOVE at(BX), a \
	MOVE at(DI), least \
	MOVE (256+at)(DI), greatest

#define STORE(MOVE, at, least, greatest) \
	MOVE least, at(DI) \
	MOVE greatest, (256+at)(DI)

// PASS widens as many values as four registers hold, over all the shingles.
#define PASS(MOVE, size, v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11, x, product) \
	MOVQ shingles_base+16(FP), SI \
	MOVQ shingles_len+24(FP), CX \
	LOAD(MOVE, 0, v0, v4, v8) \
	LOAD(MOVE, size, v1, v5, v9) \
	LOAD(MOVE, (2*size), v2, v6, v10) \
	LOAD(MOVE, (3*size), v3, v7, v11) \
	PCALIGN $32 \
shingle: \
	VPBROADCASTD 4(SI), x \
	WIDEN(x, v0, v4, v8, product) \
	WIDEN(x, v1, v5, v9, product) \
	WIDEN(x, v2, v6, v10, product) \
	WIDEN(x, v3, v7, v11, product) \
	ADDQ $8, SI \
	DECQ CX \
	JNZ shingle \
	STORE(MOVE, 0, v4, v8) \
	STORE(MOVE, size, v5, v9) \
	STORE(MOVE, (2*size), v6, v10) \
	STORE(MOVE, (3*size), v7, v11)

// func widenAVX512(s *Signature, h *Hasher, shingles []uint64)
TEXT ·widenAVX512(SB), NOSPLIT, $0-40
	MOVQ s+0(FP), DI
	MOVQ h+8(FP), BX
	PASS(VMOVDQU32, 64, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z9, Z10, Z11, Z12, Z13)
	VZEROUPPER
	RET

// func widenAVX2(s *Signature, h *Hasher, shingles []uint64)
TEXT ·widenAVX2(SB), NOSPLIT, $0-40
	MOVQ s+0(FP), DI
	MOVQ h+8(FP), BX
	MOVQ $2, DX

pass:
	PASS(VMOVDQU, 32, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9, Y10, Y11, Y12, Y13)
	ADDQ $128, DI
	ADDQ $128, BX
	DECQ DX
	JNZ pass
	VZEROUPPER
	RET
