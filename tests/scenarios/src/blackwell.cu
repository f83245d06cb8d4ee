// Uses an instruction that arrived with sm_100, so its PTX cannot be made to run on anything older.
#include "runtime.cuh"

__global__ void clear_in_bulk(int *items) {
    __shared__ alignas(8) int scratch[ITEMS];
    asm volatile("st.bulk.weak [%0], %1, 0;" ::"l"(scratch), "l"(sizeof scratch) : "memory");
    __syncthreads();
    items[threadIdx.x] = scratch[threadIdx.x];
}

STEP(blackwell) {
    int *items = counting_numbers();
    clear_in_bulk<<<1, ITEMS>>>(items);
    finish("blackwell", items, 0, 0);
}
