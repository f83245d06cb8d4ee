// A second translation unit, and so a second fatbin, which may be built for other GPUs than the first.
#include "runtime.cuh"

namespace filters {
template <typename Item> __global__ void scale(Item *items, Item factor) {
    items[threadIdx.x] *= factor;
}
} // namespace filters

STEP(scale) {
    int *items = counting_numbers();
    filters::scale<<<1, ITEMS>>>(items, 5);
    finish("scale", items, 5, 0);
}

// The entry point of a framework's extension: it works on memory that the framework owns.
extern "C" __attribute__((visibility("default"))) int scale_tensor(int *items, int count, int factor) {
    filters::scale<<<1, count>>>(items, factor);
    return cudaGetLastError();
}
