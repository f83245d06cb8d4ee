// usage: spin [launches]. A kernel that never ends. The comments mark the lines that tests look for.
#include <cstdio>

__global__ void fill(int *flag) {
    *flag = 0;
}

__global__ void await_flag(volatile int *flag) {
    while (*flag == 0) { // loop
    }
}

int main(int argc, char **) {
    int *flag = nullptr;
    cudaMalloc(&flag, sizeof *flag);
    fill<<<1, 1>>>(flag);
    cudaDeviceSynchronize();
    await_flag<<<3, 64>>>(flag); // launch
    puts("ready");
    fflush(stdout);
    while (argc > 1) {
        await_flag<<<1, 1>>>(flag); // again
    }
    return cudaDeviceSynchronize(); // wait
}
