import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** Scales each partition on the GPU, through JNI. The last partition is far larger than the others. */
public final class Skewed {
    private static native void scale(long floats);

    public static void main(String[] arguments) {
        String library = arguments[0];
        List<Long> sizes = List.of(1L << 20, 1L << 20, 1L << 20, 1L << 20, 1L << 20, 1L << 35);
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
            spark.parallelize(sizes, sizes.size()).foreach(floats -> {
                System.load(library);
                scale(floats);
            });
        }
    }
}
