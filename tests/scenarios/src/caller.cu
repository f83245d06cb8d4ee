// With callee.cu, device code that works only once it has been linked: it needs -rdc.
#include "runtime.cuh"

extern __device__ int linked_offset;
__device__ int linked_product(int item);

__global__ void call_across_units(int *items) {
    items[threadIdx.x] = linked_product(items[threadIdx.x]) + linked_offset;
}

STEP(linked) {
    int *items = counting_numbers();
    call_across_units<<<1, ITEMS>>>(items);
    finish("linked", items, 13, 17);
}
