import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import io.fabric8.kubernetes.api.model.apps.DeploymentStatus;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.reconciler.Cleaner;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.DeleteControl;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.Workflow;
import io.javaoperatorsdk.operator.api.reconciler.dependent.Dependent;
import io.javaoperatorsdk.operator.processing.dependent.kubernetes.CRUDKubernetesDependentResource;
import java.util.Map;

/** A small operator with a finalizer, a child and a status. The framework makes every request, with its defaults. */
public class Main {
  public record Spec(int size) {}

  public record Status(int ready) {}

  @Group("example.com")
  @Version("v1")
  public static class Thing extends CustomResource<Spec, Status> implements Namespaced {}

  public static class Workload extends CRUDKubernetesDependentResource<Deployment, Thing> {
    public Workload() {
      super(Deployment.class);
    }

    @Override
    protected Deployment desired(Thing thing, Context<Thing> context) {
      var labels = Map.of("thing", thing.getMetadata().getName());
      return new DeploymentBuilder()
          .withMetadata(namedAs(thing).build())
          .withNewSpec()
          .withReplicas(thing.getSpec().size())
          .withNewSelector().withMatchLabels(labels).endSelector()
          .withNewTemplate()
          .withNewMetadata().withLabels(labels).endMetadata()
          .withNewSpec().addNewContainer().withName("thing").withImage("nginx").endContainer().endSpec()
          .endTemplate()
          .endSpec()
          .build();
    }
  }

  @Workflow(dependents = @Dependent(type = Workload.class))
  public static class ThingReconciler implements Reconciler<Thing>, Cleaner<Thing> {
    @Override
    public UpdateControl<Thing> reconcile(Thing thing, Context<Thing> context) {
      var status = context.getSecondaryResource(Deployment.class).map(Deployment::getStatus);
      var patch = new Thing();
      patch.setMetadata(namedAs(thing).build());
      patch.setStatus(new Status(status.map(DeploymentStatus::getReadyReplicas).orElse(0)));
      return UpdateControl.patchStatus(patch);
    }

    @Override
    public DeleteControl cleanup(Thing thing, Context<Thing> context) {
      return DeleteControl.defaultDelete();
    }
  }

  static ObjectMetaBuilder namedAs(Thing thing) {
    var metadata = thing.getMetadata();
    return new ObjectMetaBuilder().withName(metadata.getName()).withNamespace(metadata.getNamespace());
  }

  public static void main(String[] arguments) throws InterruptedException {
    var operator = new Operator();
    operator.register(new ThingReconciler());
    operator.start();
    Thread.currentThread().join();
  }
}
