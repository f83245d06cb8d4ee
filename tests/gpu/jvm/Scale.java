/** Doubles a number on the GPU, through the JNI library at the path that it is given. */
public final class Scale {
    private static native float doubled(float value);

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        System.out.println(doubled(21));
    }
}
