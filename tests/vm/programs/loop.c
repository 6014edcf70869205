/*
 * An arm64 program with no C library, whose user-mode instructions can be counted in its source:
 * 2 to load the number of rounds, 2 for each of 100,000,000 rounds, and 3 to exit. Its entry point
 * is followed by the loop at offsets 8 and 12.
 */
__asm__(".globl _start\n"
        "_start:\n"
        "    movz x0, #(100000000 & 0xffff)\n"
        "    movk x0, #(100000000 >> 16), lsl #16\n"
        "1:  subs x0, x0, #1\n"
        "    b.ne 1b\n"
        "    mov x0, #0\n"
        "    mov x8, #93\n"
        "    svc #0\n");
