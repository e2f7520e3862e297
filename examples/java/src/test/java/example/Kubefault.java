package example;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Steers the proxy of {@code kubefault run -- mvn test}, and heals it after each test. Copy this
 * file beside your tests.
 */
public final class Kubefault implements BeforeEachCallback, AfterEachCallback {
  public Kubefault() {
    // Without the proxy, the tests would go straight to whichever cluster is the current context.
    if (System.getenv("KUBEFAULT_DIRECT_KUBECONFIG") == null) {
      throw new IllegalStateException("run these tests with: kubefault run --sandbox -- mvn test");
    }
  }

  /** Replaces the faults with this rule, or list of rules. They are in effect when it returns. */
  public void inject(String rule) throws IOException, InterruptedException {
    switchTo("--rule", rule);
  }

  /** Replaces the faults with a built-in profile, or with the one in a file. */
  public void profile(String nameOrFile) throws IOException, InterruptedException {
    switchTo(nameOrFile);
  }

  /** There is one proxy, so tests that ran at the same time would meet each other's faults. */
  @Override
  public void beforeEach(ExtensionContext context) {
    var parallel = context.getConfigurationParameter("junit.jupiter.execution.parallel.enabled", Boolean::valueOf);
    if (parallel.orElse(false) && !context.getRequiredTestClass().isAnnotationPresent(Isolated.class)) {
      throw new IllegalStateException("tests run in parallel here; mark this class @Isolated");
    }
  }

  @Override
  public void afterEach(ExtensionContext context) throws IOException, InterruptedException {
    profile("none");
  }

  private static void switchTo(String... arguments) throws IOException, InterruptedException {
    var command = new ArrayList<>(List.of("kubefault", "switch"));
    command.addAll(List.of(arguments));
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes());
    if (process.waitFor() != 0) {
      throw new IllegalArgumentException(output);
    }
  }
}
