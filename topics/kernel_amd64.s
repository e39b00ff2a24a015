//go:build !purego

#include "go_asm.h"
#include "textflag.h"

DATA lanes<>+0(SB)/8, $0x0000000100000000
DATA lanes<>+8(SB)/8, $0x0000000300000002
DATA lanes<>+16(SB)/8, $0x0000000500000004
DATA lanes<>+24(SB)/8, $0x0000000700000006
DATA lanes<>+32(SB)/8, $0x0000000900000008
DATA lanes<>+40(SB)/8, $0x0000000b0000000a
DATA lanes<>+48(SB)/8, $0x0000000d0000000c
DATA lanes<>+56(SB)/8, $0x0000000f0000000e
GLOBL lanes<>(SB), RODATA|NOPTR, $64

// SETUP takes the race in DI and leaves: BX the bytes of a row, R11 alpha,
// R12 scale, R13 drawn, R14 the generator's state.
#define SETUP \
	MOVQ race_stride(DI), BX; \
	SHLQ $2, BX;              \
	MOVQ race_alpha(DI), R11; \
	MOVQ race_scale(DI), R12; \
	MOVQ race_drawn(DI), R13; \
	MOVQ race_random(DI), R14

// ROWS takes a token in SI and leaves: R8 its document's row, R9 its term's
// row, R10 its noise.
#define ROWS \
	MOVL  token_doc(SI), R8;         \
	IMULQ BX, R8;                    \
	ADDQ  race_docs(DI), R8;         \
	MOVL  token_term(SI), R9;        \
	IMULQ BX, R9;                    \
	ADDQ  race_terms(DI), R9;        \
	MOVQ  $const_multiplier, AX;     \
	IMULQ AX, R14;                   \
	MOVQ  $const_increment, AX;      \
	ADDQ  AX, R14;                   \
	MOVQ  R14, AX;                   \
	SHRQ  $(64-const_noiseBits), AX; \
	MOVQ  race_noise(DI), R10;       \
	LEAQ  (R10)(AX*4), R10

// func drawAVX512(r *race, tokens []token)
TEXT ·drawAVX512(SB), NOSPLIT, $0-32
	MOVQ r+0(FP), DI
	MOVQ tokens_base+8(FP), SI
	MOVQ tokens_len+16(FP), DX
	SETUP
	VMOVDQU32    lanes<>(SB), Z14
	VBROADCASTSS race_beta(DI), Z13
	MOVL         $const_topicMask, AX
	VPBROADCASTD AX, Z12
	MOVL         $16, AX
	VPBROADCASTD AX, Z11
	MOVL         $1, AX
	VPBROADCASTD AX, Z10
	JMP          more

next:
	ROWS
	VPBROADCASTD token_topic(SI), Z0 // the old topic
	VPXOR        X1, X1, X1          // the best score
	VMOVDQA32    Z14, Z2             // each lane's topic
	XORL         CX, CX

score:
	VPCMPEQD   Z2, Z0, K1
	VMOVDQU32  (R8)(CX*1), Z3
	VMOVDQU32  (R9)(CX*1), Z4
	VPSUBD     Z10, Z3, K1, Z3
	VPSUBD     Z10, Z4, K1, Z4
	VCVTDQ2PS  Z3, Z3
	VCVTDQ2PS  Z4, Z4
	VADDPS     (R11)(CX*1), Z3, Z3
	VADDPS     Z13, Z4, Z4
	VMOVUPS    (R12)(CX*1), Z5
	VMULPS     (R10)(CX*1), Z5, Z5
	VMULPS     Z4, Z3, Z3
	VMULPS     Z5, Z3, Z3
	VPTERNLOGD $0xd8, Z12, Z2, Z3  // the low bits become the topic
	VPMAXUD    Z3, Z1, Z1
	VPADDD     Z11, Z2, Z2
	ADDQ       $64, CX
	CMPQ       CX, BX
	JB         score

	VSHUFI32X4 $0x4e, Z1, Z1, Z3
	VPMAXUD    Z3, Z1, Z1
	VSHUFI32X4 $0xb1, Z1, Z1, Z3
	VPMAXUD    Z3, Z1, Z1
	VPSHUFD    $0x4e, Z1, Z3
	VPMAXUD    Z3, Z1, Z1
	VPSHUFD    $0xb1, Z1, Z3
	VPMAXUD    Z3, Z1, Z1
	VPANDD     Z12, Z1, Z1       // the new topic
	VMOVD      X1, (R13)
	ADDQ       $4, R13
	ADDQ       $token__size, SI

more:
	DECQ DX
	JGE  next
	MOVQ R14, race_random(DI)
	VZEROUPPER
	RET

// func drawAVX2(r *race, tokens []token)
TEXT ·drawAVX2(SB), NOSPLIT, $0-32
	MOVQ r+0(FP), DI
	MOVQ tokens_base+8(FP), SI
	MOVQ tokens_len+16(FP), DX
	SETUP
	VMOVDQU      lanes<>(SB), Y14
	VBROADCASTSS race_beta(DI), Y13
	MOVL         $const_topicMask, AX
	VMOVD        AX, X12
	VPBROADCASTD X12, Y12
	VPBROADCASTD lanes<>+32(SB), Y11 // eight
	JMP          more

next:
	ROWS
	VPBROADCASTD token_topic(SI), Y0 // the old topic
	VPXOR        X1, X1, X1          // the best score
	VMOVDQA      Y14, Y2             // each lane's topic
	XORL         CX, CX

score:
	VPCMPEQD  Y2, Y0, Y5          // -1 in the old topic's lane
	VPADDD    (R8)(CX*1), Y5, Y3
	VPADDD    (R9)(CX*1), Y5, Y4
	VCVTDQ2PS Y3, Y3
	VCVTDQ2PS Y4, Y4
	VADDPS    (R11)(CX*1), Y3, Y3
	VADDPS    Y13, Y4, Y4
	VMOVUPS   (R12)(CX*1), Y5
	VMULPS    (R10)(CX*1), Y5, Y5
	VMULPS    Y4, Y3, Y3
	VMULPS    Y5, Y3, Y3
	VPANDN    Y3, Y12, Y3
	VPOR      Y2, Y3, Y3
	VPMAXUD   Y3, Y1, Y1
	VPADDD    Y11, Y2, Y2
	ADDQ      $32, CX
	CMPQ      CX, BX
	JB        score

	VPERM2I128 $1, Y1, Y1, Y3
	VPMAXUD    Y3, Y1, Y1
	VPSHUFD    $0x4e, Y1, Y3
	VPMAXUD    Y3, Y1, Y1
	VPSHUFD    $0xb1, Y1, Y3
	VPMAXUD    Y3, Y1, Y1
	VPAND      Y12, Y1, Y1    // the new topic
	VMOVD      X1, (R13)
	ADDQ       $4, R13
	ADDQ       $token__size, SI

more:
	DECQ DX
	JGE  next
	MOVQ R14, race_random(DI)
	VZEROUPPER
	RET
