releases:
  - name: db
    chart: ./chart
  - name: app
    chart: ./chart
    needs: [db]
  - name: old
    chart: ./chart
    installed: false
