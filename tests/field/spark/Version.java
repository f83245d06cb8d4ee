import cudawhy.Cudawhy;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.platanios.tensorflow.jni.TensorFlow;

/** usage: Version [SETTING]... An executor asks TensorFlow Scala for its version, after enable if there is a setting. */
public final class Version {
    private Version() {}

    public static void main(String[] settings) {
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
            spark.parallelize(List.of(1), 1).foreach(item -> {
                if (settings.length > 0) {
                    Cudawhy.enable(settings);
                }
                TensorFlow.version();
            });
        }
    }
}
