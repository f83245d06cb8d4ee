// The smallest program that needs GPU code. Built alone, it is also the module that load_module.c loads.
#include "runtime.cuh"

__global__ void saxpy(int a, const int *x, int *y) {
    y[threadIdx.x] += a * x[threadIdx.x];
}

STEP(saxpy) {
    int *items = counting_numbers();
    saxpy<<<1, ITEMS>>>(2, items, items);
    finish("saxpy", items, 3, 0);
}
