import org.platanios.tensorflow.jni.TensorFlow

/** Loads a TensorFlow that was built for CUDA 9.0. With any other CUDA, that ends in an UnsatisfiedLinkError. */
object Hello {
  def main(arguments: Array[String]): Unit = println(s"TensorFlow ${TensorFlow.version}")
}
