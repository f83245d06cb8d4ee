/* CUDA releases, the driver that each shipped with, and the PTX that driver reads.
 * A look-up gives NULL for what the table lacks, which is unknown, not wrong. */
#pragma once

#include "core/base/version.h"

typedef struct {
    Version cuda;
    const char *driver; /* text, because drivers keep their leading zeros: "580.65.06" */
    Version ptx;
    const char *irregular_sonames; /* all that are not numbered after it; NULL if they are the release before's */
} Toolkit;

extern const Toolkit known_toolkits[];
extern const size_t toolkit_count;

/* The first driver level that gives a process several MIG instances, one in each GPU instance. */
#define FIRST_CUDA_WITH_SEVERAL_MIG VERSION2(12, 8)

/* The first driver level whose fatbin reader knows zstd. */
#define FIRST_CUDA_WITH_ZSTD VERSION2(12, 4)

/* The oldest runtime that makes a context in spite of a fatbin that it cannot load. */
#define FIRST_TOLERANT_RUNTIME VERSION2(12, 0)

/* With both of these, a fatbin is by default not loaded before it is used. */
#define FIRST_LAZY_RUNTIME VERSION2(11, 8)
#define FIRST_LAZY_DRIVER VERSION2(12, 2)

const Toolkit *toolkit_of(Version cuda);

/* The first release whose nvcc takes this argument; unknown for one that is not known to be recent. */
Version nvcc_option_since(const char *argument);

/* The oldest release whose driver reads this PTX version. */
const Toolkit *toolkit_reading_ptx(Version ptx);

/* The CUDA level of a driver version such as 535.104. */
const Toolkit *toolkit_of_driver(Version driver);

/* The same as a version, which is unknown if the table lacks it. */
Version cuda_of_driver(Version driver);

/* JetPack 6 numbers its drivers 540, which is no branch of the other GPUs'. */
Version cuda_of_jetson_driver(Version driver);

/* The CUDA level of the last driver for this compute capability; unknown while drivers still support it. */
Version last_driver_level(int sm);

/* Whether forward-compatibility packages are made for kernel modules of this branch. */
bool branch_takes_compat(int branch);

const Toolkit *toolkit_newest(void);

/* The last release of a major one that has a successor. */
const Toolkit *toolkit_closing(int major);

int toolkit_driver_branch(const Toolkit *toolkit);

/* The least driver on which this runtime starts. From 11 on, that is the one of its major release. */
const char *toolkit_driver_floor(Version runtime);
