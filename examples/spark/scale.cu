// The native half of Skewed.java.
#include <jni.h>

__global__ void scale(float a, float *x) {
    x[threadIdx.x] *= a;
}

extern "C" JNIEXPORT void JNICALL Java_Skewed_scale(JNIEnv *env, jclass, jlong floats) {
    float *x = nullptr;
    cudaError_t error = cudaMalloc(&x, floats * sizeof *x);
    if (error != cudaSuccess) {
        env->ThrowNew(env->FindClass("java/lang/RuntimeException"), cudaGetErrorString(error));
        return;
    }
    scale<<<1, 256>>>(2, x);
    cudaFree(x);
}
