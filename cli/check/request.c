#include "cli/check/request.h"

#include "cli/commands.h"
#include "cli/probe.h"
#include "core/facts/platform.h"
#include "core/knowledge/gpu_names.h"
#include "core/rules/gpu_drivers.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: cudawhy check [--gpu GPU[@DRIVER]]... [--fleet FILE] [OPTION]... PATH...\n"
    "\n"
    "Says whether the GPU code in programs, libraries, folders, jars, wheels, packages and saved images will run.\n"
    "It only reads files. Without --gpu it takes this machine's GPUs; with none, it lists what the files support.\n"
    "\n"
    "  --gpu GPU          sm_61, 61, 6.1 or a product such as 'GTX 1070'; repeat it, or separate with commas\n"
    "  --gpu GPU@DRIVER   the same with a driver of its own, as in T4@470,H100@550\n"
    "  --fleet FILE       the GPUs in the output of nvidia-smi --query-gpu=name,driver_version --format=csv\n"
    "  --driver VERSION   a driver version such as 535.104, or the CUDA version that it supports, such as 12.2\n"
    "  --require full     also fail on partial cover outside NVIDIA's libraries, and on a PATH with no GPU code\n"
    "  --require native   as full, and also fail on code that the driver has to compile\n"
    "  --exclude PATTERN  leave out the files, folders or archives that match, such as '*/bitsandbytes/*cuda11*'\n"
    "  --ignore CODES     accept the findings with these codes, separated by commas\n"
    "  --verbose          also list NVIDIA's libraries, the fatbins that do not fit, and all that was passed over\n"
    "  --json             one JSON object a line\n"
    "\n"
    "Exit status: 0 no error found, 1 an error found, 2 something could not be read.\n";

static bool is_unquoted_name(Arena *arena, const char *value, const char *next_word) {
    const char *joined = text_format(arena, "%s %.*s", value, (int)strcspn(next_word, "@"), next_word);
    return !gpu_named(arena, value).sm && product_named(arena, joined).sm;
}

static bool read_ignored(Arena *arena, const char *typed, Request *request) {
    StringList names = text_split(arena, text_lower(arena, typed), ",; \r\n");
    FOR_EACH (name, names) {
        Code code;
        if (!code_parse(*name, &code)) {
            return !complain("--ignore names '%s', which is not the code of a finding; write %s", *name,
                             codes_near(arena, *name));
        }
        request->ignored[code] = true;
    }
    return true;
}

static bool read_requirement(Arena *arena, const char *typed, Requirement *requirement) {
    const char *word = text_trim(arena, text_lower(arena, typed));
    *requirement = strcmp(word, "native") == 0 ? REQUIRE_NATIVE : REQUIRE_FULL;
    return *requirement == REQUIRE_NATIVE || strcmp(word, "full") == 0 ||
           !complain("--require takes full or native, not '%s'", typed);
}

Version oldest_driver(PlatformList platforms) {
    Version oldest = {0};
    FOR_EACH (platform, platforms) {
        oldest = version_older(oldest, platform->driver);
    }
    return oldest;
}

Constraints request_constraints(Arena *arena, const Request *request) {
    GpuList gpus = {0};
    FOR_EACH (platform, request->platforms) {
        LIST_PUSH(arena, &gpus, platform->gpu);
    }
    return constraints_of(gpus, request->platforms.count ? oldest_driver(request->platforms) : request->driver.cuda);
}

static void add_given_platforms(Arena *arena, Request *request) {
    FOR_EACH (given, request->fleet) {
        bool drives = driver_drives(given->driver.cuda, given->gpu);
        LIST_PUSH(arena, &request->platforms, fleet_platform(given->gpu, drives ? given->driver : (GivenDriver){0}));
    }
}

static void add_own_platforms(Arena *arena, Request *request) {
    DriverTrial trial = probe_driver(arena, PROBE_SECONDS, NO_CONTEXTS);
    Host host = host_of_this_process(arena);
    request->loading = loading_named(trial.devices.count ? host_variable(&host, "CUDA_MODULE_LOADING") : NULL);
    FOR_EACH (device, trial.devices) {
        LIST_PUSH(arena, &request->fleet, (FleetGpu){.gpu = device->gpu});
    }
    request->fleet = fleet_settle(arena, request->fleet, request->driver);
    FOR_EACH (own, request->fleet) {
        Platform platform =
            own->driver.text ? fleet_platform(own->gpu, own->driver) : platform_of(own->gpu, trial.cuda);
        platform_read_jit_settings(&host, &platform);
        LIST_PUSH(arena, &request->platforms, platform);
    }
    if (!trial.devices.count && trial.outcome != TRIAL_NOT_LOADED) {
        complain("this machine's driver shows no GPU; 'cudawhy doctor' says why");
    }
}

static bool choose_platforms(Arena *arena, Request *request) {
    request->elsewhere = request->fleet.count > 0;
    if (request->elsewhere) {
        request->fleet = fleet_settle(arena, request->fleet, request->driver);
        add_given_platforms(arena, request);
    } else {
        add_own_platforms(arena, request);
    }
    return request->platforms.count > 0 || request->requirement == REQUIRE_SOME ||
           !complain("--require needs --gpu, as this machine shows no GPU");
}

static bool read_option(Arena *arena, Request *request, int option, const char *word) {
    switch (option) {
    case 'g':
        return fleet_add_list(arena, &request->fleet, optarg);
    case 'f':
        return fleet_add_file(arena, &request->fleet, optarg, &request->unread_lines);
    case 'd':
        return request->driver.text
                   ? !complain(
                         "--driver is given twice; give the oldest that has to work, or write GPU@DRIVER for each")
                   : driver_read(arena, optarg, (Gpu){0}, &request->driver);
    case 'x':
        LIST_PUSH(arena, &request->excluded, text_trim(arena, optarg));
        return true;
    case 'i':
        return read_ignored(arena, optarg, request);
    case 'r':
        return read_requirement(arena, optarg, &request->requirement);
    case 'v':
        request->verbose = true;
        return true;
    case 'j':
        request->json = true;
        return true;
    case ':':
        return !complain("'%s' needs a value; see 'cudawhy check --help'", word);
    default:
        /* Inside a run of letters, getopt has not yet moved past the word. */
        return !complain("'%s' is not an option; see 'cudawhy check --help'",
                         optopt && !text_starts_with(word, "--") ? text_format(arena, "-%c", optopt) : word);
    }
}

bool request_parse(Arena *arena, int argc, char **argv, Request *request, int *status) {
    static const struct option options[] = {
        {"gpu", required_argument, NULL, 'g'},    {"fleet", required_argument, NULL, 'f'},
        {"driver", required_argument, NULL, 'd'}, {"exclude", required_argument, NULL, 'x'},
        {"ignore", required_argument, NULL, 'i'}, {"require", required_argument, NULL, 'r'},
        {"verbose", no_argument, NULL, 'v'},      {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},         {0}};
    *request = (Request){0};
    *status = EXIT_COULD_NOT;
    int option = 0;
    while ((option = getopt_long(argc, argv, ":vh", options, NULL)) != -1) {
        if (option == 'h') {
            fputs(usage, stdout);
            *status = EXIT_NOTHING_FOUND;
            return false;
        }
        if (option == 'g' && optind < argc && is_unquoted_name(arena, optarg, argv[optind])) {
            return !complain("put a name with spaces in quotes: --gpu '%s %s'", optarg, argv[optind]);
        }
        if (!read_option(arena, request, option, argv[optind - 1])) {
            return false;
        }
    }
    request->paths = (StringList){.items = (const char **)argv + optind, .count = (size_t)(argc - optind)};
    if (strings_contain(request->paths, "")) {
        return !complain("one of the paths is an empty string");
    }
    if (request->paths.count == 0) {
        return !complain("check needs a file or folder; see 'cudawhy check --help'");
    }
    return choose_platforms(arena, request);
}
