//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The assembler has no mnemonics for these, on four lanes. They take register numbers.
#define VSCVTF4S(n, d) WORD $(0x4E21D800 | (n)<<5 | (d))
#define VFADD4S(m, n, d) WORD $(0x4E20D400 | (m)<<16 | (n)<<5 | (d))
#define VFMUL4S(m, n, d) WORD $(0x6E20DC00 | (m)<<16 | (n)<<5 | (d))
#define VUMAXV4S(n, d) WORD $(0x6EB0A800 | (n)<<5 | (d))

// func drawNEON(r *race, tokens []token)
TEXT ·drawNEON(SB), NOSPLIT, $0-32
	MOVD r+0(FP), R0
	MOVD tokens_base+8(FP), R1
	MOVD tokens_len+16(FP), R2
	CBZ R2, done
	MOVD race_stride(R0), R3
	LSL $2, R3 // the bytes of a row
	MOVD race_docs(R0), R4
	MOVD race_terms(R0), R5
	MOVD race_noise(R0), R6
	MOVD race_drawn(R0), R7
	MOVD race_random(R0), R14
	MOVD $const_multiplier, R15
	MOVD $const_increment, R19
	VMOVQ $0x0000000100000000, $0x0000000300000002, V14
	MOVWU race_beta(R0), R8
	VDUP R8, V13.S4
	MOVD $const_topicMask, R8
	VDUP R8, V12.S4
	MOVD $4, R8
	VDUP R8, V11.S4

next:
	MOVWU token_doc(R1), R8
	MADD R3, R4, R8, R8 // the document's row
	MOVWU token_term(R1), R9
	MADD R3, R5, R9, R9 // the term's row
	MADD R15, R19, R14, R14
	LSR $(64-const_noiseBits), R14, R10
	ADD R10<<2, R6, R10 // the noise
	MOVD race_alpha(R0), R11
	MOVD race_scale(R0), R12
	MOVWU token_topic(R1), R13
	VDUP R13, V0.S4 // the old topic
	VMOVI $0, V1.B16 // the best score
	VMOV V14.B16, V2.B16 // each lane's topic
	MOVD R3, R13

score:
	VLD1.P 16(R8), [V3.S4]
	VLD1.P 16(R9), [V4.S4]
	VLD1.P 16(R10), [V6.S4]
	VLD1.P 16(R11), [V7.S4]
	VLD1.P 16(R12), [V8.S4]
	VCMEQ V2.S4, V0.S4, V5.S4 // -1 in the old topic's lane
	VADD V5.S4, V3.S4, V3.S4
	VADD V5.S4, V4.S4, V4.S4
	VSCVTF4S(3, 3)
	VSCVTF4S(4, 4)
	VFADD4S(7, 3, 3)
	VFADD4S(13, 4, 4)
	VFMUL4S(6, 8, 8)
	VFMUL4S(4, 3, 3)
	VFMUL4S(8, 3, 3)
	VBIT V12.B16, V2.B16, V3.B16 // the low bits become the topic
	VUMAX V3.S4, V1.S4, V1.S4
	VADD V11.S4, V2.S4, V2.S4
	SUBS $16, R13
	BNE score

	VUMAXV4S(1, 1)
	VAND V12.B16, V1.B16, V1.B16 // the new topic
	FMOVS.P F1, 4(R7)
	ADD $token__size, R1
	SUBS $1, R2
	BNE next
	MOVD R14, race_random(R0)

done:
	RET
