/* The native half of Cudawhy.java. Java cannot set the variables that the shim reads as it is loaded, nor tell whether
 * a copy is at work already. */
#include <dlfcn.h>
#include <jni.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Not with putenv, which may free the array while another thread's getenv reads it. `entry` must last. */
static bool put_variable(char *entry) {
    char **before = environ;
    size_t count = 0;
    for (; before && before[count]; count++) {
        if (strncmp(before[count], entry, strcspn(entry, "=") + 1) == 0) {
            __atomic_store_n(&before[count], entry, __ATOMIC_RELEASE);
            return true;
        }
    }
    char **after = (char **)calloc(count + 2, sizeof *after);
    if (after) {
        for (size_t i = 0; i < count; i++) {
            after[i] = before[i];
        }
        after[count] = entry;
        __atomic_store_n(&environ, after, __ATOMIC_RELEASE);
    }
    return after;
}

/* NULL, or why not. */
static const char *enable(const char *shim) {
    /* Every release exports this one. */
    if (!dlsym(RTLD_DEFAULT, "cudawhy_shim_expect") && !dlopen(shim, RTLD_NOW)) {
        return dlerror();
    }
    const char *(*shim_enable)(void) = (const char *(*)(void))dlsym(RTLD_DEFAULT, "cudawhy_shim_enable");
    return shim_enable && shim_enable()
               ? NULL
               : "either LD_PRELOAD names an older release, which takes its place, or the C library is not glibc";
}

JNIEXPORT void JNICALL Java_cudawhy_Cudawhy_start(JNIEnv *java, jclass self, jbyteArray words);
JNIEXPORT void JNICALL Java_cudawhy_Cudawhy_start(JNIEnv *java, jclass self __attribute__((unused)), jbyteArray words) {
    jsize size = (*java)->GetArrayLength(java, words);
    char *shim = malloc((size_t)size);
    bool has_memory = shim;
    if (shim) {
        (*java)->GetByteArrayRegion(java, words, 0, size, (jbyte *)shim);
        for (char *entry = shim + strlen(shim) + 1; entry < shim + size; entry += strlen(entry) + 1) {
            has_memory &= put_variable(entry);
        }
    }
    const char *error = has_memory ? enable(shim) : "out of memory"; /* NOLINT(clang-analyzer-unix.Malloc): it lasts */
    if (error) {
        (*java)->ThrowNew(java, (*java)->FindClass(java, "java/lang/UnsatisfiedLinkError"), error);
    }
}
