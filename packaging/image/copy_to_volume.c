/* What the image runs as an init container: it copies the shim and the command into /cudawhy.
 * The image has no cp and no C library, so this makes its own system calls. */
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/syscall.h>

/* A failure gives the negated errno. */
static long call(long number, long first, long second, long third, long fourth) {
#ifdef __aarch64__
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#else
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third), "r"(r10) : "rcx", "r11", "memory");
    return number;
#endif
}

/* 0, or the negated errno. */
static long copy(const char *from, const char *to) {
    enum {
        RUNNABLE_BY_ALL = 0755,
        BYTES_A_CALL = 1 << 30
    };
    /* A program may still have the last copy in use. */
    call(SYS_unlinkat, AT_FDCWD, (long)to, 0, 0);
    long source = call(SYS_openat, AT_FDCWD, (long)from, O_RDONLY, 0);
    long target =
        source < 0 ? source : call(SYS_openat, AT_FDCWD, (long)to, O_WRONLY | O_CREAT | O_EXCL, RUNNABLE_BY_ALL);
    long copied = target < 0 ? target : 1;
    while (copied > 0) {
        copied = call(SYS_sendfile, target, source, 0, BYTES_A_CALL);
    }
    return copied;
}

#define COMPLAIN(text) call(SYS_write, 2, (long)("cudawhy: " text "\n"), sizeof("cudawhy: " text), 0)

void copy_to_volume(void);
void copy_to_volume(void) {
    call(SYS_umask, 0, 0, 0, 0);
    long error = copy("/lib/libcudawhy.so", "/cudawhy/libcudawhy.so");
    error = error ? error : copy("/bin/cudawhy", "/cudawhy/cudawhy");
    if (error == -ENOENT) {
        COMPLAIN("this image copies its files into /cudawhy, so mount a volume there");
    } else if (error == -ENOSPC || error == -EDQUOT) {
        COMPLAIN("the volume at /cudawhy is full; it needs 10 MB");
    } else if (error) {
        COMPLAIN("cannot write to the volume at /cudawhy; mount it writable, and for this container's user");
    }
    call(SYS_exit, error != 0, 0, 0, 0);
}
