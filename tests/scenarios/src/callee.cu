// The other half of caller.cu.
__device__ int linked_offset = 17;

__device__ int linked_product(int item) {
    return 13 * item;
}
