import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.kubernetes.client.openapi.apis.VersionApi;
import io.kubernetes.client.util.Config;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;

/** Visits a cluster in each way that a Java program does, and prints how each went. */
public class Ways {
  public static void main(String[] arguments) {
    System.setProperty("kubernetes.request.retry.backoffLimit", "0");
    Path byAccount = Path.of(System.getProperty("user.home"), ".kube", "config");
    Path byVariable = Path.of(System.getenv("HOME"), ".kube", "config");
    visit("fabric8", () -> fabric8(new KubernetesClientBuilder()));
    visit("user.home", () -> {
      var config = io.fabric8.kubernetes.client.Config.fromKubeconfig(Files.readString(byAccount));
      return fabric8(new KubernetesClientBuilder().withConfig(config));
    });
    visit("official", () -> new VersionApi(Config.defaultClient()).getCode().execute());
    visit("HOME", () -> new VersionApi(Config.fromConfig(byVariable.toString())).getCode().execute());
    System.exit(0);
  }

  static Object fabric8(KubernetesClientBuilder builder) {
    try (var client = builder.build()) {
      return client.getKubernetesVersion();
    }
  }

  static void visit(String way, Callable<Object> call) {
    try {
      call.call();
      System.out.println(way + " answered");
    } catch (Exception error) {
      boolean isDecoy = error.toString().contains("Forbidden");
      System.out.println(way + (isDecoy ? " refused" : " failed: " + error));
    }
  }
}
