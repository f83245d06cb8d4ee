#include "core/knowledge/gpus.h"

#include "core/base/text.h"

#include <stdlib.h>

#define V(major, minor) {major, minor, 0, 2}

#define KEPLER .generation = "Kepler"
#define MAXWELL .generation = "Maxwell", .cudnn.last = V(9, 10)
#define PASCAL .generation = "Pascal", .cudnn.last = V(9, 10)
#define VOLTA .generation = "Volta", .cudnn.last = V(9, 10)
#define TURING .generation = "Turing"
#define AMPERE .generation = "Ampere", .cudnn = {.first = V(8, 0), .least_cuda = 11}
#define ADA .generation = "Ada", .cudnn = {.first = V(8, 0), .least_cuda = 11}
#define HOPPER .generation = "Hopper", .cudnn = {.first = V(8, 6), .least_cuda = 11}
#define SINCE_BLACKWELL .needs_open_module = true, .cudnn = {.first = V(9, 0), .advised = V(9, 7), .least_cuda = 12}
#define BLACKWELL .generation = "Blackwell", SINCE_BLACKWELL
#define RUBIN .generation = "Rubin", SINCE_BLACKWELL

/* The names and PCI ids follow NVIDIA's list of supported products for driver 595, with its legacy GPUs from Kepler. */
/* A name that several capabilities share, such as GT 730, is left out; GTX 750 stays, as its sm_52 model is rare. */
/* sm_88 has no listed product; it counts as Tegra because, as with those, nvlink gives it no other GPU's cubins. */
/* clang-format off */
const Capability capabilities[] = {
    {.sm = 30, KEPLER, .first_toolkit = V(4, 2), .last_toolkit = V(10, 2), .last_driver_branch = 470,
     .pci_ids = "0fc0-0fff 1180-11ff",
     .products = "Tesla K8, Tesla K10, GRID K1, GRID K2, GRID K340, GRID K520, NVS 510, Quadro 410, Quadro K600, "
                 "Quadro K2000, Quadro K2000D, Quadro K4000, Quadro K4200, Quadro K5000, Quadro K500M, Quadro K1000M, "
                 "Quadro K1100M, Quadro K2000M, Quadro K2100M, Quadro K3000M, Quadro K3100M, Quadro K4000M, "
                 "Quadro K4100M, Quadro K5000M, Quadro K5100M, GTX 645, GTX 650, GTX 650 Ti BOOST, GTX 660, GTX 670, "
                 "GTX 680, GTX 690, GTX 760, GTX 760 (192-bit), GTX 770, GTX 660M, GTX 670MX, GTX 675MX, GTX 680M, "
                 "GTX 680MX, GTX 760A, GTX 760M, GTX 765M, GTX 770M, GTX 775M, GTX 780M, GTX 870M, GTX 880M, GT 740, "
                 "GT 640M, GT 645M, GT 650M, GT 745A, GT 745M, GT 750M, GT 755M"},
    {.sm = 32, KEPLER, .first_toolkit = V(6, 0), .last_toolkit = V(10, 2), .tegra = true},
    {.sm = 35, KEPLER, .first_toolkit = V(5, 0), .last_toolkit = V(11, 8), .last_driver_branch = 470,
     .pci_ids = "1000-102c 102e-103f 1280-12bf",
     .products = "Tesla K20, Tesla K20c, Tesla K20m, Tesla K20s, Tesla K20X, Tesla K20Xm, Tesla K40, Tesla K40c, "
                 "Tesla K40m, Tesla K40s, Tesla K40st, Tesla K40t, Quadro K5200, Quadro K6000, Quadro K510M, "
                 "Quadro K610M, GTX 780, GTX TITAN, GTX TITAN Black, GTX TITAN Z, GT 635, GT 710, GT 720, GT 730A, "
                 "GT 735M, GT 740A, GeForce 805A, GeForce 810A, GeForce 825M, GeForce 910M, GeForce 920A, "
                 "GeForce 920M"},
    {.sm = 37, KEPLER, .first_toolkit = V(6, 5), .last_toolkit = V(11, 8), .last_driver_branch = 470,
     .pci_ids = "102d-102d",
     .products = "Tesla K80"},
    {.sm = 50, MAXWELL, .first_toolkit = V(6, 0), .last_toolkit = V(12, 9), .last_driver_branch = 580,
     .pci_ids = "1340-13bf 1740-17bf",
     .products = "Tesla M10, NVS 810, N15M-Q3, Quadro K620, Quadro K1200, Quadro K2200, Quadro K620M, Quadro K2200M, "
                 "Quadro M520, Quadro M620, Quadro M1200, Quadro M500M, Quadro M600M, Quadro M1000M, Quadro M2000M, "
                 "GTX 745, GTX 750, GTX 850A, GTX 850M, GTX 950A, GTX 950M, GTX 960A, GTX 960M, GeForce 830A, "
                 "GeForce 830M, GeForce 840A, GeForce 840M, GeForce 845M, GeForce 920MX, GeForce 930A, GeForce 930M, "
                 "GeForce 930MX, GeForce 940A, GeForce 940M, GeForce 940MX, GeForce 945A, GeForce 945M, GeForce MX110, "
                 "GeForce MX130"},
    {.sm = 52, MAXWELL, .first_toolkit = V(6, 5), .last_toolkit = V(12, 9), .last_driver_branch = 580,
     .pci_ids = "13c0-143f 1600-167f 17c0-17ff",
     .products = "Tesla M4, Tesla M6, Tesla M40, Tesla M60, Quadro M2000, Quadro M2200, Quadro M4000, Quadro M5000, "
                 "Quadro M5500, Quadro M6000, Quadro M3000 SE, Quadro M5000 SE, Quadro M3000M, Quadro M4000M, "
                 "Quadro M5000M, GTX 950, GTX 960, GTX 965M, GTX 970, GTX 970M, GTX 980, GTX 980M, GTX TITAN X"},
    {.sm = 53, MAXWELL, .first_toolkit = V(7, 0), .last_toolkit = V(12, 9), .tegra = true,
     .products = "Jetson Nano, Jetson TX1, Tegra X1"},
    {.sm = 60, PASCAL, .first_toolkit = V(8, 0), .last_toolkit = V(12, 9), .last_driver_branch = 580,
     .pci_ids = "15c0-15ff",
     .products = "Tesla P100, Quadro GP100"},
    {.sm = 61, PASCAL, .first_toolkit = V(8, 0), .last_toolkit = V(12, 9), .last_driver_branch = 580,
     .pci_ids = "1b00-1d7f",
     .products = "Tesla P4, Tesla P6, Tesla P40, Quadro P400, Quadro P500, Quadro P520, Quadro P600, Quadro P620, "
                 "Quadro P1000, Quadro P2000, Quadro P2200, Quadro P3000, Quadro P3200, Quadro P4000, Quadro P4200, "
                 "Quadro P5000, Quadro P5200, Quadro P6000, GT 1010, GT 1030, GTX 1050, GTX 1060, GTX 1070, GTX 1080, "
                 "TITAN X Pascal, TITAN Xp, TITAN Xp Collectors Edition, GeForce MX150, GeForce MX230, GeForce MX250, "
                 "GeForce MX330, GeForce MX350, P104-100, P104-101, P104-101 (GP104), P106-090, P106-100, "
                 "Matrox D-Series D1450, Matrox D-Series D1480"},
    {.sm = 62, PASCAL, .first_toolkit = V(8, 0), .last_toolkit = V(12, 9), .tegra = true,
     .products = "Jetson TX2, Tegra X2"},
    {.sm = 70, VOLTA, .first_toolkit = V(9, 0), .last_toolkit = V(12, 9), .last_driver_branch = 580,
     .pci_ids = "1d80-1dff",
     .products = "Tesla V100, Tesla V100S, Tesla V100-SXM3-32GB-H, Tesla PG500-216, Tesla PG503-216, Quadro GV100, "
                 "TITAN V, TITAN V JHH Special Edition"},
    {.sm = 72, VOLTA, .first_toolkit = V(9, 1), .last_toolkit = V(12, 9), .tegra = true,
     .products = "Jetson Xavier, Jetson AGX Xavier, Jetson Xavier NX"},
    {.sm = 75, TURING, .first_toolkit = V(10, 0),
     .pci_ids = "1e00-1fff 2180-21ff",
     .products = "Tesla T4, T4G, T400, T400E, T500, T550, T600, T1000, T1200, T2000, Quadro T1000, Quadro T2000, "
                 "GTX 1630, GTX 1650, GTX 1660, RTX 2060, RTX 2070, RTX 2080, TITAN RTX, Quadro RTX 3000, "
                 "Quadro RTX 4000, Quadro RTX 5000, Quadro RTX 6000, Quadro RTX 8000, GeForce MX450, GeForce MX550, "
                 "CMP 30HX, CMP 40HX, CMP 50HX, DGX Display, Matrox D-Series D2450, Matrox D-Series D2480"},
    {.sm = 80, AMPERE, .only_for_data_centres = true, .first_toolkit = V(11, 0),
     .pci_ids = "2080-20ff",
     .products = "A100, A800, A30, AX800, A100-PG509-200, PG506-232, PG509-210"},
    {.sm = 86, AMPERE, .first_toolkit = V(11, 1),
     .pci_ids = "2200-227f 2400-25ff",
     .products = "A2, A10, A10G, A10M, A16, A40, RTX 2050, RTX 3050, RTX 3060, RTX 3070, RTX 3080, RTX 3090, RTX A400, "
                 "RTX A500, RTX A1000, RTX A2000, RTX A3000, RTX A4000, RTX A4000H, RTX A4500, RTX A5000, RTX A5500, "
                 "RTX A6000, GeForce MX570, GeForce MX570 A, CMP 70HX, CMP 90HX"},
    {.sm = 87, AMPERE, .first_toolkit = V(11, 4), .tegra = true, .shares_code_since = V(13, 2),
     .products = "Jetson Orin, Jetson AGX Orin, Jetson Orin NX, Jetson Orin Nano"},
    {.sm = 88, AMPERE, .first_toolkit = V(13, 0), .tegra = true},
    {.sm = 89, ADA, .first_toolkit = V(11, 8),
     .pci_ids = "2680-28ff",
     .products = "L2, L4, L20, L40, L40S, RTX 3050 A, RTX 4050, RTX 4060, RTX 4070, RTX 4080, RTX 4090, "
                 "RTX 4090D, RTX 500 Ada, RTX 1000 Ada, RTX 2000 Ada, RTX 2000E Ada, RTX 3000 Ada, RTX 3500 Ada, "
                 "RTX 4000 Ada, RTX 4500 Ada, RTX 5000 Ada, RTX 5880 Ada, RTX 6000 Ada"},
    {.sm = 90, HOPPER, .only_for_data_centres = true, .first_toolkit = V(11, 8),
     .pci_ids = "2300-237f",
     .products = "H100, H200, H800, H20, GH200"},
    {.sm = 100, BLACKWELL, .only_for_data_centres = true, .first_toolkit = V(12, 8), .needs_subnet_manager = true,
     .pci_ids = "2900-29ff",
     .products = "B200, GB200, DRIVE P2021"},
    {.sm = 101, .renumbered_as = 110, BLACKWELL, .first_toolkit = V(12, 8), .last_toolkit = V(12, 9), .tegra = true},
    {.sm = 103, BLACKWELL, .only_for_data_centres = true, .first_toolkit = V(12, 9), .needs_subnet_manager = true,
     .pci_ids = "3180-31ff",
     .products = "B300, GB300"},
    {.sm = 107, RUBIN, .first_toolkit = V(13, 4)},
    {.sm = 110, BLACKWELL, .first_toolkit = V(13, 0), .tegra = true,
     .products = "Jetson Thor, Jetson AGX Thor, Jetson T4000, Jetson T5000"},
    {.sm = 120, BLACKWELL, .first_toolkit = V(12, 8),
     .pci_ids = "2b80-2c7f 2d00-2dff 2f00-2f7f",
     .products = "RTX 5050, RTX 5060, RTX 5070, RTX 5080, RTX 5090, RTX 5090D, RTX 5090 D v2, RTX PRO 500, "
                 "RTX PRO 1000, RTX PRO 2000, RTX PRO 3000, RTX PRO 4000, RTX PRO 4500, RTX PRO 5000, RTX PRO 6000, "
                 "RTX 6000D"},
    {.sm = 121, BLACKWELL, .first_toolkit = V(12, 9),
     .pci_ids = "2e00-2e7f",
     .products = "GB10, DGX Spark"},
};
/* clang-format on */

const size_t capability_count = COUNT_OF(capabilities);

const Capability *capability_of(int sm) {
    return ARRAY_FIND(capability, capabilities, capability->sm == sm);
}

const Capability *capability_of_pci_id(unsigned id) {
    for (size_t i = 0; i < capability_count; i++) {
        for (char *rest = (char *)capabilities[i].pci_ids; rest && *rest;) {
            unsigned long first = strtoul(rest, &rest, 16);
            unsigned long last = strtoul(rest + 1, &rest, 16);
            if (id >= first && id <= last) {
                return &capabilities[i];
            }
        }
    }
    return NULL;
}

const char *gpu_text(Arena *arena, Gpu gpu) {
    return gpu.name ? text_format(arena, "the %s (sm_%d)", gpu.name, gpu.sm) : text_format(arena, "sm_%d", gpu.sm);
}
