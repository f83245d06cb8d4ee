// usage: native MISTAKE
// Makes one mistake, and ends as a program that checks its calls would. The comments mark the lines that tests look
// for.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <string>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        cudaError_t error = (cudaError_t)(call);                                                                       \
        if (error) {                                                                                                   \
            fprintf(stderr, "%s\n", cudaGetErrorString(error));                                                        \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)

__global__ void work() {
}

static std::string mistake;
static char *gpu, *spare;
alignas(4096) static char host[1 << 16];

static void capture() {
    cudaStream_t stream, other;
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaStreamCreate(&stream);
    cudaStreamCreate(&other);
    cudaEventCreate(&event);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); // began
    work<<<1, 1, 0, stream>>>();
    if (mistake == "capture_wait") {
        cudaStreamSynchronize(stream); // capture_wait
    } else if (mistake == "capture_pin") {
        std::thread([] { cudaHostAlloc(&spare, 4096, 0); }).join(); // capture_pin
    } else if (mistake == "capture_copy") {
        cudaMemcpy(host, gpu, 4, cudaMemcpyDeviceToHost); // capture_copy
    } else if (mistake == "capture_fork") {
        cudaEventRecord(event, stream);
        cudaStreamWaitEvent(other, event); // capture_fork
        work<<<1, 1, 0, other>>>();
    }
    work<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &graph));
}

static void pointer() {
    if (mistake == "double_free") {
        CHECK(cudaFree(gpu)); // first_free
        CHECK(cudaFree(gpu)); // double_free
    } else if (mistake == "copy_freed") {
        CHECK(cudaFree(gpu));
        CHECK(cudaMemcpy(gpu, host, 8, cudaMemcpyHostToDevice)); // copy_freed
    } else if (mistake == "interior") {
        CHECK(cudaFree(gpu + 16)); // interior
    } else if (mistake == "free_host") {
        CHECK(cudaFree(host)); // free_host
    } else if (mistake == "free_pinned") {
        CHECK(cudaMallocHost(&spare, 64));
        CHECK(cudaFree(spare)); // free_pinned
    } else if (mistake == "oversize") {
        CHECK(cudaMemcpy(gpu, host, 4000, cudaMemcpyHostToDevice)); // oversize
    } else if (mistake == "overfill") {
        CHECK(cudaMemset(gpu + 500, 0, 4000)); // overfill
    } else if (mistake == "swapped") {
        CHECK(cudaMemcpy(host, gpu, 8, cudaMemcpyHostToDevice)); // swapped
    } else if (mistake == "register_twice" || mistake == "leftover") {
        CHECK(cudaHostRegister(host, 8192, 0));              // first_registration
        cudaError_t again = cudaHostRegister(host, 8192, 0); // register_twice
        CHECK(mistake == "leftover" ? cudaSuccess : again);
        work<<<1, 1>>>();
        CHECK(cudaGetLastError()); // leftover
    } else if (mistake == "reset") {
        CHECK(cudaDeviceReset());
        CHECK(cudaFree(gpu)); // reset
    }
}

static void feature() {
    CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED};
    CUmemGenericAllocationHandle handle;
    kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    if (mistake == "fabric") {
        kind.requestedHandleTypes = CU_MEM_HANDLE_TYPE_FABRIC;
        CHECK(cuMemCreate(&handle, 2 << 20, &kind, 0)); // fabric
    } else if (mistake == "multicast") {
        CUmulticastObjectProp group = {2, 2 << 20, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR};
        CHECK(cuMulticastCreate(&handle, &group)); // multicast
    } else if (mistake == "descriptors") {
        int shared;
        rlimit few = {256, 256};
        kind.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
        CHECK(cuMemCreate(&handle, 2 << 20, &kind, 0));
        for (setrlimit(RLIMIT_NOFILE, &few); open("/dev/null", O_RDONLY) >= 0;) {
        }
        CHECK(cuMemExportToShareableHandle(&shared, handle, kind.requestedHandleTypes, 0)); // descriptors
    }
}

// Takes three quarters of what is free.
static void hoard() {
    size_t free_bytes, total;
    CHECK(cudaMemGetInfo(&free_bytes, &total));
    CHECK(cudaMalloc(&spare, free_bytes / 4 * 3)); // hoard
}

int main(int, char **argv) {
    mistake = argv[1];
    CHECK(cudaMalloc(&gpu, 1000)); // allocated
    if (mistake == "hoard") {
        hoard();
        puts("holding");
        fflush(stdout);
        getchar();
    } else if (mistake == "starve") {
        size_t free_bytes, total;
        CHECK(cudaMemGetInfo(&free_bytes, &total));
        CHECK(cudaMalloc(&spare, total / 2)); // starve
    } else if (mistake == "untimed_event") {
        cudaStream_t stream;
        cudaEvent_t event;
        CHECK(cudaStreamCreate(&stream));
        CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        CHECK(cudaEventRecord(event, stream));
        CHECK(cudaEventSynchronize(event));
        CHECK(cudaEventElapsedTime((float *)host, event, event)); // untimed_event
    } else if (mistake == "huge_stack") {
        CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 1UL << 40)); // huge_stack
    } else if (mistake.find("capture") == 0) {
        capture();
    }
    pointer();
    feature();
}
