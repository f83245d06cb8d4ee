/* Makes the calls that load cuDNN's parts, which need no GPU, and lists the files that they loaded.
 * With an argument, it also calls a function that 8.4 lacks. */
#include <link.h>
#include <stdio.h>
#include <string.h>

size_t cudnnGetVersion(void);
size_t cudnnGetMaxDeviceVersion(void) __attribute__((weak));
int cudnnCreateTensorDescriptor(void **out);
int cudnnCreateConvolutionDescriptor(void **out);

static int list_part(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size;
    (void)unused;
    if (strstr(object->dlpi_name, "/libcudnn")) {
        puts(object->dlpi_name);
    }
    return 0;
}

int main(int argc, char **argv) {
    (void)argv;
    void *descriptor = NULL;
    setvbuf(stdout, NULL, _IONBF, 0);
    printf("version %zu\n", cudnnGetVersion());
    int status = cudnnCreateTensorDescriptor(&descriptor);
    status = status ? status : cudnnCreateConvolutionDescriptor(&descriptor);
    printf("status %d\n", status);
    if (argc > 1) {
        cudnnGetMaxDeviceVersion();
    }
    dl_iterate_phdr(list_part, NULL);
    return status != 0;
}
