// Library code whose host side tunes itself by the PTX version that its kernels report.
#include "runtime.cuh"

#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <numeric>
#include <vector>

static long long checksum(const std::vector<unsigned> &items) {
    return std::accumulate(items.begin(), items.end(), 0LL,
                           [](long long sum, unsigned item) { return (sum * 31 + item) % 1000000007; });
}

static long long checksum(const thrust::device_vector<unsigned> &items) {
    std::vector<unsigned> copy(items.size());
    thrust::copy(items.begin(), items.end(), copy.begin());
    return checksum(copy);
}

static void sort_scan_and_reduce(std::vector<unsigned> host) {
    thrust::device_vector<unsigned> device(host.begin(), host.end());

    thrust::sort(device.begin(), device.end());
    std::sort(host.begin(), host.end());
    report_checksum("sort", checksum(device), checksum(host));

    thrust::inclusive_scan(device.begin(), device.end(), device.begin());
    std::partial_sum(host.begin(), host.end(), host.begin());
    report_checksum("scan", checksum(device), checksum(host));

    report_checksum("reduce", thrust::reduce(device.begin(), device.end()),
                    std::accumulate(host.begin(), host.end(), 0U));
}

STEP(thrust) {
    std::vector<unsigned> items(1 << 22);
    unsigned state = 1;
    std::generate(items.begin(), items.end(), [&state] { return state = state * 1664525 + 1013904223; });
    try {
        sort_scan_and_reduce(items);
    } catch (const thrust::system_error &error) {
        report_failure("thrust", error.code().value());
        exit(1);
    }
}
