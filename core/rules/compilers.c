#include "core/rules/compilers.h"

#include "core/knowledge/toolkits.h"

/* The part of a task that needs the newest toolkit. */
typedef struct {
    Version cuda;       /* unknown if the tables know no part */
    Arch target;        /* zeroed unless that part is a target */
    const char *option; /* likewise */
} CompilerNeed;

static Version first_toolkit_for(Arch target) {
    const Capability *capability = capability_of(target.sm);
    Version of_suffix = target.suffix == 'f' ? VERSION2(12, 9) : VERSION2(target.suffix ? 12 : 0, 0);
    return capability ? version_newer(capability->first_toolkit, of_suffix) : (Version){0};
}

static CompilerNeed need_of(const CompilerFacts *facts) {
    const Toolkit *reader = version_known(facts->task.ptx) ? toolkit_reading_ptx(facts->task.ptx) : NULL;
    CompilerNeed need = {.cuda = reader ? reader->cuda : (Version){0}};
    FOR_EACH (target, facts->task.targets) {
        Version first = first_toolkit_for(*target);
        if (version_compare(first, facts->used.cuda) > 0 &&
            (!need.target.sm || version_compare(first, first_toolkit_for(need.target)) > 0)) {
            need = (CompilerNeed){version_newer(first, need.cuda), *target, NULL};
        }
    }
    Version of_option = facts->task.option && strcmp(facts->used.tool, "nvcc") == 0
                            ? nvcc_option_since(facts->task.option)
                            : (Version){0};
    if (version_compare(of_option, need.cuda) > 0) {
        need = (CompilerNeed){.cuda = of_option, .option = facts->task.option};
    }
    return need;
}

bool compiler_is_too_old(const CompilerFacts *facts) {
    return version_known(facts->used.cuda) && version_compare(need_of(facts).cuda, facts->used.cuda) > 0;
}

static bool has_dropped(const Compiler *compiler, Arch target) {
    const Capability *capability = capability_of(target.sm);
    return capability && toolkit_is_too_new(compiler->cuda, capability);
}

/* The nearest release is the likeliest to suit the rest of the build: PyTorch refuses an nvcc of another major. */
static const Compiler *better_copy(const CompilerFacts *facts, Version needed) {
    const Compiler *best = NULL;
    FOR_EACH (other, facts->others) {
        bool suits = version_compare(other->cuda, needed) >= 0 &&
                     (!version_known(facts->driver) || other->cuda.major <= facts->driver.major) &&
                     !LIST_FIND(target, facts->task.targets, has_dropped(other, *target));
        best = suits && (!best || version_compare(other->cuda, best->cuda) < 0) ? other : best;
    }
    return best;
}

static bool is_tritons(const CompilerFacts *facts) {
    return strstr(facts->used.path, "/triton/") || strings_contain(facts->chosen_by, "TRITON_PTXAS_PATH");
}

static void offer_compiler(Finding *finding, const CompilerFacts *facts, const Compiler *better) {
    Arena *arena = finding->arena;
    const char *file = text_shell_quote(arena, better->path);
    const char *folder = path_folder(arena, better->path);
    const char *toolkit = text_shell_quote(arena, path_folder(arena, folder));
    finding_fact(finding, "newer", "%s, of CUDA %s", better->path, version_text(arena, better->cuda));
    if (is_tritons(facts)) {
        finding_fix(finding, "have Triton use that one: export TRITON_PTXAS_PATH=%s", file);
        return;
    }
    StringList variables = facts->chosen_by;
    if (strcmp(better->tool, "nvcc") == 0) {
        strings_add_once(arena, &variables, "CUDA_HOME");
    }
    Text command = {.arena = arena};
    FOR_EACH (variable, variables) {
        text_add(&command, "%s=%s ", *variable, text_has_word(TOOLKIT_VARIABLES, *variable) ? toolkit : file);
    }
    finding_fix(finding, "put that one first: export %sPATH=%s:$PATH", text_string(&command),
                text_shell_quote(arena, folder));
    if (strcmp(better->tool, "ptxas") == 0) {
        finding_fix(
            finding,
            "if JAX or TensorFlow still takes the old one: export XLA_FLAGS=\"$XLA_FLAGS \"--xla_gpu_cuda_data_dir=%s",
            toolkit);
    }
}

static void advise(Finding *finding, const CompilerFacts *facts, Version needed) {
    const char *release = version_text(finding->arena, needed);
    const Compiler *better = better_copy(facts, needed);
    if (strstr(facts->used.path, "/nvidia/cuda_nvcc/") && facts->used.cuda.major == needed.major) {
        finding_fix(finding, "upgrade its package: pip install 'nvidia-cuda-nvcc-cu%d>=%s'", needed.major, release);
    } else if (better) {
        offer_compiler(finding, facts, better);
    } else if (is_tritons(facts)) {
        finding_fix(
            finding,
            "install a PyTorch or Triton that is built for CUDA %s or later, or set TRITON_PTXAS_PATH to such a ptxas",
            release);
    } else {
        finding_fix(
            finding,
            "install the CUDA toolkit %s, or a later %d.x; put its bin folder first on PATH, and point CUDA_HOME at it",
            release, needed.major);
    }
}

Finding *rule_compiler_too_old(Arena *arena, const CompilerFacts *facts) {
    CompilerNeed need = need_of(facts);
    const char *release = version_text(arena, facts->used.cuda);
    const char *what = need.target.sm ? arch_text(arena, "sm", need.target)
                                      : text_format(arena, "PTX %s", version_text(arena, facts->task.ptx));
    what = need.option ? text_format(arena, "the option %s", need.option) : what;
    Finding *finding = finding_new(arena, CODE_COMPILER_TOO_OLD, facts->has_failed ? SEVERITY_ERROR : SEVERITY_WARNING,
                                   text_format(arena, "%s/%s/%s", facts->used.tool, release, what),
                                   "%s is from CUDA %s, which is too old for %s", facts->used.tool, release, what);
    finding_text(finding, "file", facts->used.path);
    if (facts->chosen_by.count) {
        finding_text(finding, "through", text_series(arena, facts->chosen_by, "and"));
    }
    finding_fact(finding, "needs", "CUDA %s or later", version_text(arena, need.cuda));
    if (!facts->has_failed) {
        finding_fact(finding, "affects",
                     "only builds, and programs that run this copy, as JAX and PyTorch's extensions may");
    }
    advise(finding, facts, need.cuda);
    if (facts->has_failed && need.target.sm && strcmp(facts->used.tool, "nvcc") == 0) {
        finding_fix(finding, "or, if you have no such GPU, take %s out of the build's targets", what);
    }
    return finding;
}
