#include "core/knowledge/toolkits.h"

#include "core/base/text.h"
#include "core/knowledge/gpus.h"

#define V(major, minor) {major, minor, 0, 2}

/* Oldest first. 12.7 is a driver level without a toolkit. */
const Toolkit known_toolkits[] = {
    /* CUDA, driver, PTX, irregular sonames */
    {V(9, 0), "384.81", V(6, 0), NULL},
    {V(9, 1), "390.46", V(6, 1), NULL},
    {V(9, 2), "396.26", V(6, 2), NULL},
    {V(10, 0), "410.48", V(6, 3), NULL},
    {V(10, 1), "418.39", V(6, 4), "libcufft.so.10 libcurand.so.10 libcusolver.so.10 libcusparse.so.10"},
    {V(10, 2), "440.33", V(6, 5), NULL},
    {V(11, 0), "450.51.05", V(7, 0),
     "libcufft.so.10 libcurand.so.10 libcusolver.so.10 libcusparse.so.11 libcudart.so.11.0"},
    {V(11, 1), "455.23", V(7, 1),
     "libcufft.so.10 libcurand.so.10 libcusolver.so.11 libcusparse.so.11 libcudart.so.11.0"},
    {V(11, 2), "460.27.03", V(7, 2),
     "libcufft.so.10 libcurand.so.10 libcusolver.so.11 libcusparse.so.11 libcudart.so.11.0 libnvrtc.so.11.2"},
    {V(11, 3), "465.19.01", V(7, 3), NULL},
    {V(11, 4), "470.42.01", V(7, 4), NULL},
    {V(11, 5), "495.29.05", V(7, 5), NULL},
    {V(11, 6), "510.39.01", V(7, 6), NULL},
    {V(11, 7), "515.43.04", V(7, 7), NULL},
    {V(11, 8), "520.61.05", V(7, 8), NULL},
    {V(12, 0), "525.60.13", V(8, 0), "libcufft.so.11 libcurand.so.10 libcusolver.so.11 libcusparse.so.12"},
    {V(12, 1), "530.30.02", V(8, 1), NULL},
    {V(12, 2), "535.54.03", V(8, 2), NULL},
    {V(12, 3), "545.23.06", V(8, 3), NULL},
    {V(12, 4), "550.54.14", V(8, 4), NULL},
    {V(12, 5), "555.42.02", V(8, 5), NULL},
    {V(12, 6), "560.28.03", V(8, 5), NULL},
    {V(12, 7), "565", V(8, 6), NULL},
    {V(12, 8), "570.26", V(8, 7), NULL},
    {V(12, 9), "575.51.03", V(8, 8), NULL},
    {V(13, 0), "580.65.06", V(9, 0), "libcufft.so.12 libcurand.so.10 libcusolver.so.12 libcusparse.so.12"},
    {V(13, 1), "590.44.01", V(9, 1), NULL},
    {V(13, 2), "595", V(9, 2), NULL},
    {V(13, 3), "610", V(9, 3), NULL},
    {V(13, 4), "615", V(9, 4), NULL},
};

const size_t toolkit_count = COUNT_OF(known_toolkits);

const Toolkit *toolkit_of(Version cuda) {
    return ARRAY_FIND(toolkit, known_toolkits, toolkit->cuda.major == cuda.major && toolkit->cuda.minor == cuda.minor);
}

Version nvcc_option_since(const char *argument) {
    static const struct {
        Version cuda;
        const char *patterns;
    } options[] = {
        {V(10, 2), "--generate-dependencies-with-compile"},
        {V(11, 0), "*-std=c++17"},
        {V(11, 2), "--threads --threads=*"},
        {V(11, 5), "*-arch=all *-arch=all-major"},
        {V(11, 6), "*-arch=native"},
        {V(12, 0), "*-std=c++20"},
        {V(12, 1), "*-split-compile *-split-compile=*"},
        {V(12, 8), "*-compress-mode* *-static-global-template-stub* *-device-entity-has-hidden-visibility*"},
    };
    __auto_type option =
        ARRAY_FIND(each, options, *argument == '-' && !strchr(argument, '/') && text_matches(each->patterns, argument));
    return option ? option->cuda : (Version){0};
}

const Toolkit *toolkit_reading_ptx(Version ptx) {
    return ARRAY_FIND(toolkit, known_toolkits, version_compare(toolkit->ptx, ptx) >= 0);
}

const Toolkit *toolkit_of_driver(Version driver) {
    if (driver.major > toolkit_driver_branch(toolkit_newest())) {
        return NULL;
    }
    const Toolkit *found = NULL;
    for (size_t i = 0; i < COUNT_OF(known_toolkits) && toolkit_driver_branch(&known_toolkits[i]) <= driver.major; i++) {
        found = &known_toolkits[i];
    }
    return found;
}

Version cuda_of_driver(Version driver) {
    const Toolkit *toolkit = toolkit_of_driver(driver);
    return toolkit ? toolkit->cuda : (Version){0};
}

Version cuda_of_jetson_driver(Version driver) {
    return driver.major == 540 && driver.minor >= 4 ? VERSION2(12, 6) : cuda_of_driver(driver);
}

Version last_driver_level(int sm) {
    const Capability *capability = capability_of(sm);
    return capability && capability->last_driver_branch ? cuda_of_driver(VERSION2(capability->last_driver_branch, 0))
                                                        : (Version){0};
}

bool branch_takes_compat(int branch) {
    static const int branches[] = {418, 440, 450, 470, 510, 515, 525, 535, 550, 570, 580, 595};
    return ARRAY_FIND(each, branches, *each == branch);
}

const Toolkit *toolkit_newest(void) {
    return &known_toolkits[COUNT_OF(known_toolkits) - 1];
}

const Toolkit *toolkit_closing(int major) {
    const Toolkit *next = toolkit_of(VERSION2(major + 1, 0));
    return next && next != known_toolkits ? next - 1 : NULL;
}

int toolkit_driver_branch(const Toolkit *toolkit) {
    return version_parse(toolkit->driver).major;
}

const char *toolkit_driver_floor(Version runtime) {
    /* 11.0's floor for later 11.x releases is a patch above the driver that it shipped with. */
    if (runtime.major == 11 && runtime.minor > 0) {
        return "450.80.02";
    }
    const Toolkit *toolkit = toolkit_of(runtime.major >= 11 ? VERSION2(runtime.major, 0) : runtime);
    return toolkit ? toolkit->driver : NULL;
}
