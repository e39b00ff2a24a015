//go:build !purego

#include "textflag.h"

// MASK sets a bit of out for each quote, backslash or control character of in.
// Flipping bit 1 puts the quote next to the control characters.
#define MASK(in, out) \
	VPXOR     in, Y13, Y2; \
	VPMINUB   Y2, Y14, Y3; \
	VPCMPEQB  Y2, Y3, Y2;  \
	VPCMPEQB  in, Y15, Y3; \
	VPOR      Y2, Y3, Y2;  \
	VPMOVMSKB Y2, out

#define SPLAT(value, x, y) \
	MOVL         value, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTB x, y

// Each block is classified once. After each escape in it, the 64 bytes that
// follow are copied again, one place further left.
//
// func unescapeAVX2(dst, src []byte, escaped *[256]byte) (w, r int)
TEXT ·unescapeAVX2(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	LEAQ -130(DI)(R8*1), R8 // the last place where a block may start
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), R9
	LEAQ -130(SI)(R9*1), R9
	MOVQ escaped+48(FP), R10
	SPLAT($0x02, X13, Y13)
	SPLAT($0x20, X14, Y14)
	SPLAT($0x5c, X15, Y15)

block:
	CMPQ    SI, R9
	JGT     done
	CMPQ    DI, R8
	JGT     done
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	MASK(Y0, AX)
	MASK(Y1, BX)
	SHLQ    $32, BX
	ORQ     BX, AX
	JZ      next

special:
	TZCNTQ  AX, CX
	CMPB    (SI)(CX*1), $0x5c
	JNE     stop
	MOVBLZX 1(SI)(CX*1), BX
	MOVBLZX (R10)(BX*1), DX
	TESTL   DX, DX
	JZ      stop
	VMOVDQU 2(SI)(CX*1), Y0
	VMOVDQU 34(SI)(CX*1), Y1
	MOVB    DX, (DI)(CX*1)
	VMOVDQU Y0, 1(DI)(CX*1)
	VMOVDQU Y1, 33(DI)(CX*1)
	DECQ    DI
	CMPL    CX, $63
	JEQ     straddles
	MOVQ    $-4, BX
	SHLQ    CX, BX
	ANDQ    BX, AX
	JNZ     special

next:
	ADDQ $64, SI
	ADDQ $64, DI
	JMP  block

straddles:
	INCQ SI
	INCQ DI
	JMP  next

stop:
	ADDQ CX, SI
	ADDQ CX, DI

done:
	VZEROUPPER
	SUBQ dst_base+0(FP), DI
	SUBQ src_base+24(FP), SI
	MOVQ DI, w+56(FP)
	MOVQ SI, r+64(FP)
	RET
