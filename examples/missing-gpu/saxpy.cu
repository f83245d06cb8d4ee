// A correct program. scripts/demo builds it for a GPU that the machine does not have.
#include <cstdio>

__global__ void saxpy(float a, const float *x, float *y) {
    y[threadIdx.x] += a * x[threadIdx.x];
}

int main() {
    const int count = 256;
    float *x = nullptr;
    float *y = nullptr;
    cudaMalloc(&x, count * sizeof *x);
    cudaMalloc(&y, count * sizeof *y);
    saxpy<<<1, count>>>(2, x, y);

    cudaError_t error = cudaGetLastError();
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
        return 1;
    }
    return cudaDeviceSynchronize();
}
