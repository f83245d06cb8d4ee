// Every rank runs one kernel. examples/mpi/run builds it for only some of the job's GPUs.
#include <cstdio>
#include <mpi.h>

__global__ void scale(float a, float *x) {
    x[threadIdx.x] *= a;
}

int main(int argc, char **argv) {
    const int count = 256;
    MPI_Init(&argc, &argv);
    float *x = nullptr;
    cudaMalloc(&x, count * sizeof *x);
    scale<<<1, count>>>(2, x);

    cudaError_t error = cudaGetLastError();
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return error != cudaSuccess;
}
