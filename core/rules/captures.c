#include "core/rules/captures.h"

#include <cuda.h>

typedef struct {
    int result;            /* 0 for any */
    const char *functions; /* NULL for any */
    const char *deed;      /* follows the function's name */
    const char *fix;
    const char *in_pytorch; /* what does that there */
} Offence;

#define BEFORE_OR_AFTER "do that before the capture begins, or after it ends"

/* The first that matches wins. */
static const Offence offences[] = {
    {CUDA_ERROR_STREAM_CAPTURE_MERGE, NULL, "waited for an event of another capture",
     "begin the capture on one stream only, and bring the others into it with an event", NULL},
    {CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, NULL, "was given another stream than the one on which the capture began",
     "join this stream to the first with an event, and end the capture on the first", NULL},
    {CUDA_ERROR_STREAM_CAPTURE_UNJOINED, NULL, "found work on another stream that was never joined",
     "before the capture ends, record an event on that stream, and make the capturing stream wait for it",
     "that is capturing_stream.wait_stream(other_stream)"},
    {CUDA_ERROR_STREAM_CAPTURE_ISOLATION, NULL, "made the capture wait for work from outside it",
     "wait for that work before the capture begins", NULL},
    {CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, NULL, "used the default stream, which cannot be captured",
     "give that work the capturing stream; for a copy, use cudaMemcpyAsync",
     "an extension gets that stream from at::cuda::getCurrentCUDAStream()"},
    {CUDA_ERROR_CAPTURED_EVENT, NULL, "asked about an event that was recorded in the capture",
     "record events outside the capture, if the host is to wait for them or time them", NULL},
    {CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, NULL, "was called by another thread than the one that began the capture",
     "end the capture on the thread that began it, or begin it with cudaStreamCaptureModeRelaxed", NULL},
    {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "*Synchronize* *Query*", "waited for the GPU, or asked how far it had got",
     "captured work does not run yet, so " BEFORE_OR_AFTER,
     ".item(), .cpu(), .tolist(), print, nonzero, indexing by a mask and `if tensor` all wait"},
    {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "*Host *HostAlloc *Host*egister* *AllocHost*",
     "pinned or released host memory", BEFORE_OR_AFTER, NULL},
    {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "*Malloc* *Alloc* *Free*", "allocated or freed memory",
     BEFORE_OR_AFTER ", or use cudaMallocAsync and cudaFreeAsync on the capturing stream", NULL},
    {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "cublas* cudnn* cufft* cusolver* cusparse* nccl*",
     "did something that a capture forbids",
     "run the same work once before the capture, so that the library has set itself up", NULL},
    {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, NULL, "is not allowed during a capture", BEFORE_OR_AFTER, NULL},
    {0, NULL, "failed", "mend that call first", NULL},
};

static Finding *capture_finding(Arena *arena, const CaptureFacts *facts, const char *summary) {
    Finding *finding = finding_new(arena, CODE_CAPTURE_BROKEN, SEVERITY_ERROR,
                                   facts->function ? text_format(arena, "%s/%d", facts->function, facts->result) : NULL,
                                   "%s", summary);
    finding->once_per = text_format(arena, "%s%s%s", finding->once_per, user_line_after(arena, "", facts->line),
                                    user_line_after(arena, "", facts->began));
    finding->when = WHEN_PROGRAM_NOTICES;
    finding->may_be_a_probe = true;
    finding->is_a_mistake = true;
    return finding;
}

static void add_place(Finding *finding, const char *label, uint32_t thread, UserLine line) {
    const char *phrase = user_line_phrase(finding->arena, line);
    finding_fact(finding, label, "on thread %u%s%s", thread, phrase ? ", " : "", phrase ? phrase : "");
}

static Finding *by_unseen_call(Arena *arena, const CaptureFacts *facts) {
    Finding *finding =
        capture_finding(arena, facts, "an earlier call, which cudawhy did not see, broke a stream capture");
    add_place(finding, "began", facts->capturing_thread, facts->began);
    finding_fix(finding, "look between the capture's beginning and this call, on every thread, for a wait, an "
                         "allocation or a use of the default stream");
    return finding;
}

static Finding *of_the_default_stream(Arena *arena, const CaptureFacts *facts) {
    Finding *finding = capture_finding(arena, facts, "the default stream cannot be captured");
    finding_fix(finding, "capture a stream of your own, from cudaStreamCreate");
    return finding;
}

Finding *rule_capture(Arena *arena, const CaptureFacts *facts) {
    if (!facts->has_capture) {
        bool is_a_beginning = facts->function && strstr(facts->function, "BeginCapture");
        return is_a_beginning ? of_the_default_stream(arena, facts) : NULL;
    }
    if (!facts->function) {
        return by_unseen_call(arena, facts);
    }
    const Offence *offence =
        ARRAY_FIND(known, offences,
                   !known->result || (known->result == facts->result &&
                                      (!known->functions || text_matches(known->functions, facts->function))));
    bool is_elsewhere = facts->thread != facts->capturing_thread;
    const char *name = text_starts_with(facts->function, "__cuda") ? "a kernel launch" : facts->function;
    Finding *finding = capture_finding(arena, facts,
                                       text_format(arena, "%s%s %s a stream capture: it %s", name,
                                                   is_elsewhere ? ", on another thread," : "",
                                                   facts->is_broken ? "broke" : "was refused during", offence->deed));
    finding->tells_its_call = true;
    add_place(finding, "called", facts->thread, facts->line);
    add_place(finding, "began", facts->capturing_thread, facts->began);
    for (size_t i = 0; i < facts->loose_forks.count && facts->result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED; i++) {
        finding_item(finding, "forked", "%s", user_line_phrase(arena, facts->loose_forks.items[i]));
    }
    /* No mode allows a wait for the whole GPU. */
    if (is_elsewhere && facts->is_global && facts->result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
        !text_matches("cudaDeviceSynchronize cuCtxSynchronize*", facts->function)) {
        finding_fix(finding, "let other threads go on during the capture: %s",
                    facts->in_pytorch ? "torch.cuda.graph(..., capture_error_mode=\"thread_local\")"
                                      : "begin it with cudaStreamCaptureModeThreadLocal");
    }
    bool has_example = facts->in_pytorch && offence->in_pytorch;
    finding_fix(finding, "%s%s%s%s", finding->fixes.count ? "or " : "", offence->fix,
                has_example ? "; in PyTorch, " : "", has_example ? offence->in_pytorch : "");
    return finding;
}
