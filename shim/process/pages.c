#include "shim/process/pages.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel reads the signal set before it rejects the operation, so the error tells whether it could. */
bool page_is_readable(const void *address) {
    enum {
        NO_SUCH_OPERATION = -1,
        KERNEL_SET_SIZE = 8
    };
    uintptr_t page = (uintptr_t)address - (uintptr_t)address % PAGE_STEP;
    int saved_errno = errno;
    bool readable =
        page && syscall(SYS_rt_sigprocmask, NO_SUCH_OPERATION, page, NULL, KERNEL_SET_SIZE) != 0 && errno == EINVAL;
    errno = saved_errno;
    return readable;
}

/* Has the kernel add 0 to the word. */
int word_write_error(void *address) {
    uint32_t nobody_waits = 0;
    int saved_errno = errno;
    long woken = syscall(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, NULL, address,
                         FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
    int error = woken < 0 ? errno : 0;
    errno = saved_errno;
    return error;
}
