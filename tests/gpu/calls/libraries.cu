// usage: libraries MISTAKE
// Mistakes in calls of NVIDIA's libraries. It declares what it calls, since machines often lack their headers.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <netinet/in.h>
#include <string>

struct NcclId {
    char bytes[128];
};

extern "C" {
int cublasCreate_v2(void **handle);
int cublasSgemm_v2(void *, int, int, int, int, int, float *, void *, int, void *, int, float *, void *, int);
int cublasGemmEx(void *, int, int, int, int, int, float *, void *, int, int, void *, int, int, float *, void *, int,
                 int, int, int);
int cudnnCreate(void **handle);
int cudnnCreateTensorDescriptor(void **descriptor);
int cudnnSetTensor4dDescriptor(void *, int, int, int, int, int, int);
int cudnnAddTensor(void *, float *, void *, void *, float *, void *, void *);
void cudnnGetLastErrorString(char *text, size_t size);
int cufftPlan1d(int *plan, int size, int type, int batch);
int cusolverDnCreate(void **handle);
int cusparseCreate(void **handle);
int nvJitLinkCreate(void **link, unsigned count, const char **options);
int nvJitLinkAddData(void *link, int type, const void *data, size_t size, const char *name);
int nvJitLinkComplete(void *link);
int ncclGetUniqueId(NcclId *id);
int ncclCommInitAll(void **communicators, int count, const int *devices);
int ncclCommInitRank(void **communicator, int count, NcclId id, int rank);
int ncclBroadcast(const void *, void *, size_t, int, int, void *, void *);
}

#define CHECK(call) ((call) ? exit(1) : (void)0)

__global__ void crash(int *nowhere) {
    *nowhere = 1;
}

static std::string mistake;
static void *gpu, *handle;
static float one = 1;

static void nccl() {
    NcclId id;
    void *communicators[2];
    int devices[2] = {0, 0};
    setenv("NCCL_SOCKET_IFNAME", mistake == "nccl_interface" ? "absent0" : "lo", 1);
    if (mistake == "nccl_peer") {
        // A port of our own, on which nothing listens.
        sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
        socklen_t size = sizeof address;
        int closed = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(bind(closed, (sockaddr *)&address, size) || getsockname(closed, (sockaddr *)&address, &size));
        setenv("NCCL_COMM_ID", ("127.0.0.1:" + std::to_string(ntohs(address.sin_port))).c_str(), 1);
        setenv("NCCL_SOCKET_RETRY_CNT", "1", 1);
    }
    CHECK(ncclGetUniqueId(&id)); // nccl_interface
    if (mistake == "nccl_shared") {
        CHECK(ncclCommInitAll(communicators, 2, devices)); // nccl_shared
    } else if (mistake == "nccl_peer") {
        CHECK(ncclCommInitRank(communicators, 2, id, 1)); // nccl_peer
    }
    CHECK(ncclCommInitRank(communicators, 1, id, 0));
    CHECK(ncclBroadcast(gpu, gpu, 1, 0, 5, communicators[0], nullptr)); // nccl_root
}

static void cudnn() {
    void *small, *large;
    char reason[1024];
    CHECK(cudnnCreate(&handle) || cudnnCreateTensorDescriptor(&small) || cudnnCreateTensorDescriptor(&large));
    CHECK(cudnnSetTensor4dDescriptor(small, 0, 0, 1, 3, 4, 4) || cudnnSetTensor4dDescriptor(large, 0, 0, 1, 5, 8, 8));
    int status = cudnnAddTensor(handle, &one, small, gpu, &one, large, gpu); // cudnn
    cudnnGetLastErrorString(reason, sizeof reason);
    puts(reason);
    CHECK(status);
}

int main(int, char **argv) {
    mistake = argv[1];
    cudaMalloc(&gpu, 1 << 20);
    if (mistake == "leading") {
        CHECK(cublasCreate_v2(&handle));
        CHECK(cublasSgemm_v2(handle, 0, 0, 64, 32, 16, &one, gpu, 16, gpu, 16, &one, gpu, 64)); // leading
    } else if (mistake == "types") {
        CHECK(cublasCreate_v2(&handle));
        CHECK(cublasGemmEx(handle, 0, 0, 8, 8, 8, &one, gpu, 2, 8, gpu, 0, 8, &one, gpu, 0, 8, 68, -1)); // types
    } else if (mistake == "algorithms") {
        CHECK(cublasCreate_v2(&handle));
        cublasGemmEx(handle, 0, 0, 8, 8, 8, &one, gpu, 2, 8, gpu, 0, 8, &one, gpu, 0, 8, 68, 3);
        CHECK(cublasSgemm_v2(handle, 0, 0, 8, 8, 8, &one, gpu, 8, gpu, 8, &one, gpu, 8));
        return 3;
    } else if (mistake.find("after_crash") != std::string::npos) {
        crash<<<1, 1>>>(nullptr); // crash
        for (time_t start = time(nullptr); time(nullptr) < start + 2;) {
        }
        CHECK(mistake[2] == 'b' ? cublasCreate_v2(&handle) : cusolverDnCreate(&handle) || cusparseCreate(&handle));
    } else if (mistake == "cudnn") {
        cudnn();
    } else if (mistake == "fft") {
        int plan;
        CHECK(cufftPlan1d(&plan, 0, 0x29, 1)); // fft
    } else if (mistake == "link") {
        const char *option = "-arch=sm_90";
        const char *ptx = ".version 8.0\n.target sm_90\n.address_size 64\n.extern .func absent();\n"
                          ".visible .entry kernel() { call.uni absent, (); ret; }\n";
        CHECK(nvJitLinkCreate(&handle, 1, &option) || nvJitLinkAddData(handle, 2, ptx, strlen(ptx) + 1, "kernel"));
        CHECK(nvJitLinkComplete(handle)); // link
    } else {
        nccl();
    }
}
