package cudawhy;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Says why a CUDA program fails, and what to do. Turn it on before anything loads CUDA or asks for the GPU. */
public final class Cudawhy {
    private static final List<String> NAMES =
        Arrays.asList("log", "format", "level", "fallback", "crash", "expect", "annotate", "ignore");

    private static Path shim;
    private static Map<String, String> lastVariables;
    private static boolean isOn;

    private Cudawhy() {}

    /**
     * Watches this process. Calling it again changes the settings that are given, and is cheap if none differs.
     *
     * @param settings such as {@code "annotate"} or {@code "log=/tmp/cudawhy-%p.log"}; each sets the CUDAWHY_* variable
     *     of its name
     * @return false, after a line on standard error, if cudawhy cannot run here
     * @throws IllegalArgumentException if there is no setting of that name
     */
    public static boolean enable(String... settings) {
        return enable(variablesOf(String.join(",", settings), mistake -> {
            throw new IllegalArgumentException(mistake);
        }));
    }

    /**
     * For {@code -javaagent:cudawhy.jar=annotate,level=note}.
     *
     * @param options settings with commas between them, or null
     */
    public static void premain(String options) {
        enable(variablesOf(options == null ? "" : options, System.err::println));
    }

    private static String nameOf(String setting) {
        return setting.split("=", 2)[0].trim().toLowerCase(Locale.ROOT);
    }

    private static Map<String, String> variablesOf(String settings, Consumer<String> complain) {
        Map<String, String> variables = new TreeMap<>();
        String list = null;
        for (String part : settings.split(",")) {
            // The values of these two settings have commas of their own.
            String setting = list != null && !NAMES.contains(nameOf(part)) ? list + "," + part : part;
            String name = nameOf(setting);
            list = name.matches("expect|ignore") ? setting : null;
            int equals = setting.indexOf('=');
            if (NAMES.contains(name) && (equals >= 0 || name.equals("annotate")) && setting.indexOf('\0') < 0) {
                String value = equals < 0 ? "1" : setting.substring(equals + 1).trim();
                variables.put("CUDAWHY_" + name.toUpperCase(Locale.ROOT),
                    value.startsWith("~/") ? System.getProperty("user.home") + value.substring(1) : value);
            } else if (!setting.trim().isEmpty()) {
                complain.accept("cudawhy: '" + setting.replaceAll("\\p{Cc}", "?") + "' is no setting; write annotate, "
                    + "or NAME=VALUE with one of these names: " + String.join(", ", NAMES));
            }
        }
        return variables;
    }

    private static synchronized boolean enable(Map<String, String> variables) {
        if (!variables.equals(lastVariables)) {
            lastVariables = variables;
            try {
                load(variables);
                isOn = true;
            } catch (IOException | LinkageError | SecurityException error) {
                System.err.println("cudawhy is off: " + error);
                isOn = false;
            }
        }
        return isOn;
    }

    private static void load(Map<String, String> variables) throws IOException {
        if (shim == null) {
            shim = unpack();
        }
        StringBuilder words = new StringBuilder().append(shim).append('\0');
        variables.forEach((name, value) -> words.append(name).append('=').append(value).append('\0'));
        start(words.toString().getBytes(StandardCharsets.UTF_8));
    }

    private static Path unpack() throws IOException {
        Path folder = Files.createTempDirectory("cudawhy").toAbsolutePath();
        folder.toFile().deleteOnExit();
        Path bridge = unpack("libcudawhy-jni.so", folder);
        try {
            System.load(bridge.toString());
        } catch (UnsatisfiedLinkError error) {
            throw new IOException(error.getMessage()
                + "; cudawhy needs glibc, and a java.io.tmpdir that is not mounted with noexec", error);
        }
        return unpack("libcudawhy.so", folder);
    }

    private static Path unpack(String name, Path folder) throws IOException {
        String platform = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-"
            + System.getProperty("os.arch").replace("amd64", "x86_64");
        Path file = folder.resolve(name);
        try (InputStream contents = Cudawhy.class.getResourceAsStream("/cudawhy/" + platform + "/" + name)) {
            if (contents == null) {
                throw new IOException("the jar has no library for " + platform);
            }
            file.toFile().deleteOnExit();
            Files.copy(contents, file);
        }
        return file;
    }

    /** Takes the shim's path and then each NAME=VALUE, with a NUL after each. Throws UnsatisfiedLinkError. */
    private static native void start(byte[] words);
}
