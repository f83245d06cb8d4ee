#include "core/rules/loading.h"

#include "core/knowledge/driver_symbols.h"
#include "core/rules/driver_functions.h"
#include "core/rules/extensions.h"
#include "core/rules/install.h"
#include "core/rules/owners.h"

static Finding *old_driver(Arena *arena, const LoadFacts *facts, const Unmet *unmet) {
    Finding *finding = rule_driver_function(arena, unmet->user->path, unmet->symbol, &facts->constraints,
                                            unmet->hidden.real_path ? &unmet->hidden : NULL);
    finding_fact(finding, "gets", "%s, through %s", unmet->provider->path, search_step_text(arena, unmet->place));
    describe_owner(finding, "package", &facts->owner);
    return finding;
}

static Finding *other_string_abi(Arena *arena, const Unmet *unmet) {
    const char *user = path_name(unmet->user->path);
    const char *provider = path_name(unmet->provider->path);
    int user_abi = strstr(unmet->symbol, "cxx11") != NULL;
    Finding *finding =
        finding_new(arena, CODE_HOST_ABI, SEVERITY_ERROR, text_format(arena, "string-abi/%s", user),
                    "%s was built with _GLIBCXX_USE_CXX11_ABI=%d, and %s with %d", user, user_abi, provider, !user_abi);
    finding_text(finding, "file", unmet->user->path);
    finding_text(finding, "needs", unmet->symbol);
    finding_fact(finding, "gets", "%s, which has that function for the other std::string", unmet->provider->path);
    finding_fix(finding, "rebuild %s with -D_GLIBCXX_USE_CXX11_ABI=%d, or install its build for that setting", user,
                !user_abi);
    return finding;
}

static Finding *old_host_library(Arena *arena, const LoadFacts *facts, const Unmet *unmet) {
    const char *user = path_name(unmet->user->path);
    const char *provider = path_name(unmet->provider->name);
    Finding *finding = finding_new(
        arena, CODE_HOST_ABI, SEVERITY_ERROR, text_format(arena, "%s/%s", unmet->version, user),
        "%s needs %s, and the %s that it gets %s %s", user, unmet->version, provider,
        unmet->newest_version ? "ends at" : "has", unmet->newest_version ? unmet->newest_version : "no such version");
    finding_text(finding, "file", unmet->user->path);
    describe_owner(finding, "package", &facts->owner);
    finding_fact(finding, "gets", "%s, through %s", unmet->provider->path, search_step_text(arena, unmet->place));
    if (unmet->better_copy) {
        finding_text(finding, "matching", unmet->better_copy);
        /* Putting the system's whole folder first would shadow other libraries. */
        offer_copy(finding, unmet->better_copy, FOUND_LOADED, unmet->hidden);
    } else if (text_starts_with(unmet->version, "GLIBC_")) {
        finding_fix(finding, "run it on a distribution, or in a container image, whose glibc has %s", unmet->version);
    } else if (text_starts_with(provider, "libstdc++")) {
        finding_fix(finding, "load a newer libstdc++ first, with conda or micromamba: %s",
                    cxx_library_command(arena, &facts->constraints));
    } else {
        finding_fix(finding, "install a %s that has %s", provider, unmet->version);
    }
    finding_fix(finding, "or use a build of %s for an older system, such as one made %s", user,
                facts->image ? "in this image" : "on this machine");
    return finding;
}

static Finding *other_processor(Arena *arena, const LoadFacts *facts, const Need *need) {
    const char *name = path_name(need->flawed_path);
    Finding *finding = finding_new(arena, CODE_HOST_ABI, SEVERITY_ERROR, text_format(arena, "processor/%s", name),
                                   "%s is for %s, and this machine is %s", name, need->flaw_detail, facts->processor);
    finding_text(finding, "file", need->flawed_path);
    finding_fix(finding, "install the %s build of the package that holds %s", facts->processor, name);
    return finding;
}

static Finding *unmappable(Arena *arena, const LoadFacts *facts) {
    const char *path = facts->unmappable.path;
    uint64_t limit = facts->unmappable.address_limit;
    Finding *finding = finding_new(
        arena, CODE_LIBRARY_MISSING, SEVERITY_ERROR, limit ? "unmappable/address-space" : "unmappable/noexec",
        "%s cannot be loaded: %s", path_name(path),
        limit ? text_format(arena, "the process is limited to %s of address space, likely too little",
                            text_size(arena, limit))
              : "its file system is mounted with noexec");
    finding_text(finding, "file", path);
    describe_owner(finding, "package", &facts->owner);
    if (limit) {
        finding_fix(finding,
                    "lift the limit: ulimit -v unlimited; if a scheduler set it, limit resident memory there instead");
    } else if (facts->in_jvm && text_starts_with(path, "/tmp/")) {
        finding_fix(finding, "have the JVM unpack it elsewhere: mkdir -p ~/tmp && export "
                             "JAVA_TOOL_OPTIONS=\"-Djava.io.tmpdir=$HOME/tmp $JAVA_TOOL_OPTIONS\"");
    } else {
        finding_fix(finding, "install it on another file system, or have this one mounted without noexec");
    }
    return finding;
}

Finding *rule_unversioned_driver(Arena *arena, const char *asker, const char *driver, bool has_link, bool is_required) {
    Finding *finding =
        finding_new(arena, has_link ? CODE_LIBRARY_OFF_PATH : CODE_LIBRARY_MISSING, SEVERITY_ERROR, "libcuda.so",
                    "%s asks for the driver as libcuda.so, and the loader finds only libcuda.so.1",
                    package_of(asker)->is_go_between ? "the program" : path_name(asker));
    finding->when = is_required ? WHEN_PROGRAM_NOTICES : WHEN_NO_RELEASE_LOADS;
    finding_text(finding, "file", asker);
    finding_text(finding, "driver", driver);
    const char *folder = path_folder(arena, driver);
    if (has_link) {
        finding_fix(finding, "%s", library_path_command(arena, folder));
    } else {
        finding_fix(finding, "give the same file that name too: sudo ln -s libcuda.so.1 %s && sudo ldconfig",
                    text_shell_quote(arena, text_format(arena, "%s/libcuda.so", folder)));
    }
    return finding;
}

FindingList rule_loading(Arena *arena, const LoadFacts *facts) {
    FindingList findings = {0};
    if (facts->unmappable.path) {
        LIST_PUSH(arena, &findings, unmappable(arena, facts));
    }
    if (facts->absent.count == 1 && facts->absent.items[0].need->flaw == FLAW_OTHER_PROCESSOR) {
        LIST_PUSH(arena, &findings, other_processor(arena, facts, facts->absent.items[0].need));
    } else if (facts->absent.count) {
        LIST_PUSH(arena, &findings, rule_absent_libraries(arena, facts));
    }
    FOR_EACH (unmet, facts->unmet) {
        if (unmet->other_string_abi) {
            LIST_PUSH(arena, &findings, other_string_abi(arena, unmet));
        } else if (unmet->framework) {
            LIST_PUSH(arena, &findings, rule_other_framework(arena, facts, unmet));
        } else if (unmet->symbol && is_driver_symbol(unmet->symbol)) {
            LIST_PUSH(arena, &findings, old_driver(arena, facts, unmet));
        } else if (unmet->provider_library.library || unmet->symbol) {
            LIST_PUSH(arena, &findings, rule_stale_library(arena, facts, unmet));
        } else {
            LIST_PUSH(arena, &findings, old_host_library(arena, facts, unmet));
        }
    }
    return findings;
}
