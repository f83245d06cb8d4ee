/* Like most JNI code, it turns a CUDA error into an exception that holds the runtime's text and nothing more. */
#include <jni.h>

__global__ void double_it(float *value) {
    *value *= 2;
}

static cudaError_t double_on_gpu(float *value) {
    float *copy = nullptr;
    cudaError_t status = cudaMalloc(&copy, sizeof *value);
    if (status != cudaSuccess) {
        return status;
    }
    cudaMemcpy(copy, value, sizeof *value, cudaMemcpyHostToDevice);
    double_it<<<1, 1>>>(copy);
    status = cudaGetLastError();
    return status != cudaSuccess ? status : cudaMemcpy(value, copy, sizeof *value, cudaMemcpyDeviceToHost);
}

extern "C" JNIEXPORT jfloat JNICALL Java_Scale_doubled(JNIEnv *java, jclass, jfloat value) {
    cudaError_t status = double_on_gpu(&value);
    if (status != cudaSuccess) {
        java->ThrowNew(java->FindClass("java/lang/IllegalStateException"), cudaGetErrorString(status));
    }
    return value;
}
