//go:build !purego

#include "textflag.h"

#define LOWER(x, a, b, least, scratch) \
	VPMULLD x, a, scratch \
	VPADDD b, scratch, scratch \
	VPMINUD scratch, least, least

#define LOAD(MOVE, at, a, b, least) \
	MOVE at(BX), a \
	MOVE (512+at)(BX), b \
	MOVE at(DI), least

// func lowerAVX512(s *Signature, h *Hasher, shingles []uint64)
TEXT ·lowerAVX512(SB), NOSPLIT, $0-40
	MOVQ s+0(FP), DI
	MOVQ h+8(FP), BX
	MOVQ shingles_base+16(FP), SI
	MOVQ shingles_len+24(FP), CX
	LOAD(VMOVDQU32, 0, Z16, Z24, Z0)
	LOAD(VMOVDQU32, 64, Z17, Z25, Z1)
	LOAD(VMOVDQU32, 128, Z18, Z26, Z2)
	LOAD(VMOVDQU32, 192, Z19, Z27, Z3)
	LOAD(VMOVDQU32, 256, Z20, Z28, Z4)
	LOAD(VMOVDQU32, 320, Z21, Z29, Z5)
	LOAD(VMOVDQU32, 384, Z22, Z30, Z6)
	LOAD(VMOVDQU32, 448, Z23, Z31, Z7)

shingle:
	VPBROADCASTD 4(SI), Z8
	LOWER(Z8, Z16, Z24, Z0, Z9)
	LOWER(Z8, Z17, Z25, Z1, Z9)
	LOWER(Z8, Z18, Z26, Z2, Z9)
	LOWER(Z8, Z19, Z27, Z3, Z9)
	LOWER(Z8, Z20, Z28, Z4, Z9)
	LOWER(Z8, Z21, Z29, Z5, Z9)
	LOWER(Z8, Z22, Z30, Z6, Z9)
	LOWER(Z8, Z23, Z31, Z7, Z9)
	ADDQ $8, SI
	DECQ CX
	JNZ shingle

	VMOVDQU32 Z0, 0(DI)
	VMOVDQU32 Z1, 64(DI)
	VMOVDQU32 Z2, 128(DI)
	VMOVDQU32 Z3, 192(DI)
	VMOVDQU32 Z4, 256(DI)
	VMOVDQU32 Z5, 320(DI)
	VMOVDQU32 Z6, 384(DI)
	VMOVDQU32 Z7, 448(DI)
	VZEROUPPER
	RET

// func lowerAVX2(s *Signature, h *Hasher, shingles []uint64)
// The registers hold a quarter of the functions, so it makes four passes.
TEXT ·lowerAVX2(SB), NOSPLIT, $0-40
	MOVQ s+0(FP), DI
	MOVQ h+8(FP), BX
	MOVQ $4, DX

pass:
	MOVQ shingles_base+16(FP), SI
	MOVQ shingles_len+24(FP), CX
	LOAD(VMOVDQU, 0, Y4, Y8, Y0)
	LOAD(VMOVDQU, 32, Y5, Y9, Y1)
	LOAD(VMOVDQU, 64, Y6, Y10, Y2)
	LOAD(VMOVDQU, 96, Y7, Y11, Y3)

shingle:
	VPBROADCASTD 4(SI), Y12
	LOWER(Y12, Y4, Y8, Y0, Y13)
	LOWER(Y12, Y5, Y9, Y1, Y13)
	LOWER(Y12, Y6, Y10, Y2, Y13)
	LOWER(Y12, Y7, Y11, Y3, Y13)
	ADDQ $8, SI
	DECQ CX
	JNZ shingle

	VMOVDQU Y0, 0(DI)
	VMOVDQU Y1, 32(DI)
	VMOVDQU Y2, 64(DI)
	VMOVDQU Y3, 96(DI)
	ADDQ $128, DI
	ADDQ $128, BX
	DECQ DX
	JNZ pass
	VZEROUPPER
	RET
