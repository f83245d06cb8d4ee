#include "core/knowledge/gpu_names.h"

#include <ctype.h>
#include <fnmatch.h>

/* Words that never change the compute capability. "Quadro" does: the RTX 6000 comes in three generations. */
static bool is_decoration(const char *word) {
    static const char words[] = "nvidia geforce tesla jetson ti super laptop gpu mobile with max q design generation "
                                "blackwell server workstation embedded edition oem pcie sff fhhl dgxs active ac lc "
                                "hbm2 hbm2e hbm3 hbm3e 3e d ls mig grid nvgpu developer kit engineering reference";
    /* Boards, sizes of memory, MIG profiles such as 1g.5gb, and virtual GPUs' profiles such as 24Q. */
    static const char *const patterns[] = {"@(sxm|nvl)*([0-9])", "+([0-9])g?(b)", "[1-7]g.+([0-9])gb?(+*)",
                                           "[1-9]?([0-9])[abcq]"};
    return text_has_word(words, word) || ARRAY_FIND(pattern, patterns, fnmatch(*pattern, word, FNM_EXTMATCH) == 0);
}

/* "NVIDIA GeForce GTX 1080Ti" gives "gtx1080". */
static const char *key_of(Arena *arena, const char *name) {
    Text key = {.arena = arena};
    StringList words = text_split(arena, text_lower(arena, name), " -_()\t\"'\u00A0\u00AE\u2122");
    FOR_EACH (word, words) {
        if (word + 1 < words.items + words.count && strcmp(word[1], "gb") == 0 && isdigit((unsigned char)**word)) {
            word++;
            continue;
        }
        size_t length = is_decoration(*word) ? 0 : strlen(*word);
        bool joined_ti = length > 2 && text_ends_with(*word, "ti") && isdigit((unsigned char)(*word)[length - 3]);
        text_add(&key, "%.*s", (int)(joined_ti ? length - 2 : length), *word);
    }
    return text_string(&key);
}

/* The series may be left out, as in "4090" or "P4000", unless the rest could be another product. */
static const char *without_series(const char *key) {
    static const char *const series[] = {"quadrortx", "quadro", "gtx", "rtx"};
    const char *const *found = ARRAY_FIND(name, series, text_starts_with(key, *name));
    return found && found != series ? key + strlen(*found) : key;
}

static GpuList all_products(Arena *arena) {
    GpuList all = {0};
    for (size_t i = 0; i < capability_count; i++) {
        StringList names = text_split(arena, capabilities[i].products, ",");
        FOR_EACH (name, names) {
            LIST_PUSH(arena, &all, (Gpu){*name, capabilities[i].sm});
        }
    }
    return all;
}

static Gpu product_with_key(Arena *arena, GpuList all, const char *wanted) {
    FOR_EACH (product, all) {
        /* Making a key is slow, and each has its product's first number. */
        const char *number = product->name + strcspn(product->name, "0123456789");
        if (*number && !bytes_find(bytes_of_string(wanted), bytes_of(number, strspn(number, "0123456789"))).size) {
            continue;
        }
        const char *key = key_of(arena, product->name);
        /* "TITAN X" alone is a Maxwell card or a Pascal one. */
        if (strcmp(wanted, key) == 0 || (strcmp(wanted, without_series(key)) == 0 && !strstr(key, "titan"))) {
            return *product;
        }
    }
    return (Gpu){0};
}

/* nvidia-smi -L prints "GPU 0: NAME (UUID: GPU-...)". */
static char *without_listing(Arena *arena, const char *typed) {
    char *name = text_lower(arena, text_trim(arena, typed));
    char *uuid = strstr(name, "(uuid");
    if (uuid) {
        *uuid = '\0';
    }
    return text_trim(arena, fnmatch("gpu +([0-9]):*", name, FNM_EXTMATCH) == 0 ? strchr(name, ':') + 1 : name);
}

/* A virtual GPU is named as a board and a profile: "A100DX-1-10CME" is an A100 with 80 GB, on an SXM board, in a MIG
 * instance. The board's letters differ from the product's, and the Quadro RTX lose their "Quadro". */
static Gpu product_behind_profile(Arena *arena, GpuList all, char *name) {
    char *profile = strchr(name, '-');
    while (profile && fnmatch("?(-[1-7])-+([0-9])[abcq]?(4|me)", profile, FNM_EXTMATCH) != 0) {
        profile = strchr(profile + 1, '-');
    }
    Gpu product = {0};
    for (size_t cut = 0; profile && profile > name && cut <= strlen("dx") && !product.sm; cut++) {
        *profile = '\0';
        const char *key = key_of(arena, name);
        product = product_with_key(arena, all, key);
        product = product.sm ? product : product_with_key(arena, all, text_format(arena, "quadro%s", key));
        profile = isalpha((unsigned char)profile[-1]) ? profile - 1 : NULL;
    }
    return product;
}

Gpu product_named(Arena *arena, const char *typed) {
    GpuList all = all_products(arena);
    char *name = without_listing(arena, typed);
    Gpu product = product_with_key(arena, all, key_of(arena, name));
    return product.sm ? product : product_behind_profile(arena, all, name);
}

GpuMarket gpu_market(Gpu gpu) {
    static const struct {
        GpuMarket market;
        const char *patterns;
    } markets[] = {
        {MARKET_TITAN, "*TITAN*"},
        {MARKET_GEFORCE, "*GeForce* GTX* GT?[0-9]* RTX?[2-5]0[5-9]0* CMP* P10[46]-*"},
        {MARKET_WORKSTATION, "*Quadro* *RTX* NVS* N15M* Matrox* *T[0-9][0-9][0-9]* DGX* *GB10"},
    };
    const Capability *capability = capability_of(gpu.sm);
    if (capability && capability->tegra) {
        return MARKET_JETSON;
    }
    if (!gpu.name) {
        return capability && capability->only_for_data_centres ? MARKET_DATA_CENTRE : MARKET_UNKNOWN;
    }
    __auto_type found = ARRAY_FIND(each, markets, text_matches(each->patterns, gpu.name));
    return found ? found->market : MARKET_DATA_CENTRE;
}

const char *gpu_brands(Gpu gpu) {
    static const char *const brands[] = {[MARKET_GEFORCE] = "geforce geforcertx",
                                         [MARKET_TITAN] = "titan titanrtx geforce",
                                         [MARKET_WORKSTATION] = "quadro quadrortx nvidiartx nvidia",
                                         [MARKET_DATA_CENTRE] = "tesla nvidia",
                                         [MARKET_JETSON] = NULL};
    return brands[gpu_market(gpu)];
}

StringList products_near(Arena *arena, const char *typed, size_t most) {
    GpuList all = all_products(arena);
    StringList keys = {0};
    FOR_EACH (product, all) {
        LIST_PUSH(arena, &keys, key_of(arena, product->name));
    }
    const char *wanted = key_of(arena, typed);
    StringList near_keys = *wanted ? text_nearest(arena, wanted, keys, most) : (StringList){0};
    FOR_EACH (key, keys) {
        if (near_keys.count < most && strstr(wanted, *key)) {
            strings_add_once(arena, &near_keys, *key);
        }
    }
    StringList names = {0};
    FOR_EACH (key, near_keys) {
        LIST_PUSH(arena, &names, product_named(arena, *key).name);
    }
    return names;
}
