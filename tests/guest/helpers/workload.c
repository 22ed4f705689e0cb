// workload TURNS [PAGES]
// Runs a loop, touches PAGES new pages, and sleeps once. On x86 and Arm a turn is exactly two instructions.
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv) {
    unsigned long turns = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    if (turns == 0)
        errx(2, "usage: workload TURNS [PAGES]");
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#elif defined __x86_64__
    __asm__ volatile(".balign 16\n 1: dec %0\n jnz 1b" : "+r"(turns) : : "cc");
#else
    while (--turns)
        __asm__ volatile("" : "+r"(turns));
#endif

    size_t page = (size_t)getpagesize(), size = argc > 2 ? strtoul(argv[2], NULL, 10) * page : 0;
    if (size) {
        volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            err(2, "mmap");
        madvise((void *)memory, size, MADV_NOHUGEPAGE); // one fault a page
        for (size_t at = 0; at < size; at += page)
            memory[at] = 1;
    }

    // A context switch, and a system call for the tracepoints to see.
    usleep(100);
    return getppid() < 0;
}
