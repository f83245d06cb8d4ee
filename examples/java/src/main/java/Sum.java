import org.tensorflow.Graph;
import org.tensorflow.Session;
import org.tensorflow.TensorFlow;
import org.tensorflow.op.Ops;

/** Adds two vectors. Without its CUDA libraries TensorFlow does that on the processor, and hardly says why. */
public final class Sum {
    public static void main(String[] arguments) {
        try (Graph graph = new Graph(); Session session = new Session(graph)) {
            Ops tf = Ops.create(graph);
            var sum = tf.math.add(tf.constant(new float[] {1, 2}), tf.constant(new float[] {3, 4}));
            var result = session.runner().fetch(sum).run().get(0);
            System.out.println("TensorFlow " + TensorFlow.version() + " made a sum of shape " + result.shape());
        }
    }
}
